"""Bootstrapped returns."""

import chex
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float


def lambda_returns(
    reward: Float[Array, "T B"],
    discount: Float[Array, "T B"],
    valid: Bool[Array, "T B"],
    next_value: Float[Array, "T B V"],
    td_lambda: Float[Array, "*#time_and_batch"] | float,
) -> Float[Array, "T B V"]:
    """Peng's Q(λ) for V values at once: G_t = r_t + d_t·((1 - λ)·V_{t+1} + λ·G_{t+1}).

    Where transition t+1 is not valid, or lies past the end, G_t bootstraps from V_{t+1} alone.
    """
    chex.assert_equal_shape_prefix([reward, discount, valid, next_value], 2)
    continues = jnp.concatenate([valid[1:], jnp.zeros_like(valid[:1])])
    trace = (discount * continues * td_lambda)[..., None]
    one_step = reward[..., None] + (discount[..., None] - trace) * next_value

    def back(later: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        total = now[0] + now[1] * later
        return total, total

    return lax.scan(back, jnp.zeros_like(one_step[0]), (one_step, trace), reverse=True)[1]
