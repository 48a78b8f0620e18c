"""Random and greedy choices under a mask. Randomness comes in as words drawn ahead of time."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int, UInt32

from jaxlsvq.types import Action


def uniform(noise: UInt32[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Random words as numbers in [0, 1)."""
    return (noise >> 8).astype(jnp.float32) * 2.0**-24


def normal(noise: UInt32[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Random words as standard normal numbers."""
    return 2**0.5 * lax.erf_inv(2 * _inside(noise) - 1)


def gumbel(noise: UInt32[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Random words as standard Gumbel numbers."""
    return -jnp.log(-jnp.log(_inside(noise)))


def _inside(noise: Array) -> Array:
    """Uniform numbers that are never 0 or 1."""
    return ((noise >> 9).astype(jnp.float32) + 0.5) * 2.0**-23


def random_legal(legal: Bool[Array, "*batch A"], draw: Float[Array, "*batch"]) -> Int[Array, "*batch"]:
    """The legal index that a uniform `draw` selects, each being equally likely; 0 if there is none."""
    size = legal.shape[-1]
    # A product with a triangle is a cumulative sum, and much faster than XLA's own on a CPU.
    rank = legal.astype(jnp.float32) @ np.triu(np.ones((size, size), np.float32))
    wanted = jnp.minimum(jnp.floor(draw * rank[..., -1]), rank[..., -1] - 1)
    return jnp.sum(rank <= wanted[..., None], axis=-1)


def greedy(values: Float[Array, "*batch A"], legal: Bool[Array, "*batch A"]) -> Int[Array, "*batch"]:
    """The legal action of highest value. It is legal even where values are NaN or infinite."""
    lowest = jnp.finfo(values.dtype).min
    return jnp.argmax(jnp.where(legal, jnp.where(values > lowest, values, lowest), -jnp.inf), axis=-1)


def epsilon_greedy(
    values: Float[Array, "*batch A"],
    legal: Bool[Array, "*batch A"],
    epsilon: Float[Array, ""],
    noise: UInt32[Array, "*batch 2"],
) -> Int[Array, "*batch"]:
    """With chance `epsilon` a uniform legal action, otherwise the greedy one."""
    draws = uniform(noise)
    return jnp.where(draws[..., 0] < epsilon, random_legal(legal, draws[..., 1]), greedy(values, legal))


def value_of(values: Float[Array, "*batch A"], action: Int[Array, "*batch"]) -> Float[Array, "*batch"]:
    """The value of each chosen action. A masked sum, so that its gradient needs no scatter."""
    return jnp.sum(jnp.where(action[..., None] == jnp.arange(values.shape[-1]), values, 0), axis=-1)


def distinct_below(limit: Int[Array, ""], noise: UInt32[Array, "*batch B"]) -> Int[Array, "*batch B"]:
    """A uniform sample of B indices below `limit`, without replacement (Floyd's algorithm)."""
    size = noise.shape[-1]
    highest = jnp.maximum(limit, size) - size + jnp.arange(size)
    draws = (noise % (highest + 1).astype(jnp.uint32)).astype(jnp.int32)

    def settle(position: Array, chosen: Array) -> Array:
        earlier = jnp.arange(size) < position
        taken = jnp.any(earlier & (chosen == chosen[..., position, None]), axis=-1, keepdims=True)
        return jnp.where(taken & (jnp.arange(size) == position), highest, chosen)

    return lax.fori_loop(1, size, settle, draws)


def as_numbers(action: Action, actions: int) -> Float[Array, "*batch N A"]:
    """A discrete action in one-hot form, or a continuous one as it is."""
    if jnp.issubdtype(action.dtype, jnp.floating):
        return action
    return (action[..., None] == jnp.arange(actions)).astype(jnp.float32)


def joint_one_hot(action: Int[Array, "*batch N"], actions: int) -> Float[Array, "*batch N*A"]:
    """The agents' one-hot actions, end to end."""
    return as_numbers(action, actions).reshape(*action.shape[:-1], -1)
