"""QMIX's monotonic mixer."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from jaxlsvq.ops.layers import Mlp


class Qmix(nn.Module):
    """Q_tot = ELU(qᵀ|W₁| + b₁)·|w₂| + b₂, with every weight generated from the state.

    The absolute values give ∂Q_tot/∂q_i ≥ 0, the constraint in section 2.2 of the LSVQ paper.
    """

    embed: int
    width: int

    @nn.compact
    def __call__(
        self, utilities: Float[Array, "*batch N"], state: Float[Array, "*batch S"]
    ) -> Float[Array, "*batch 1"]:
        w1 = Mlp((self.width, utilities.shape[-1] * self.embed), name="w1")(state)
        b1 = Mlp((self.embed,), name="b1")(state)
        w2 = Mlp((self.width, self.embed), name="w2")(state)
        b2 = Mlp((self.embed, 1), name="b2")(state)
        mixed = jnp.einsum("...n,...ne->...e", utilities, jnp.abs(w1).reshape(*utilities.shape, -1)) + b1
        return jnp.sum(nn.elu(mixed) * jnp.abs(w2), axis=-1, keepdims=True) + b2
