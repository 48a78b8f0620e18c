"""The mixers without weights."""

import flax.linen as nn
from jax import Array
from jaxtyping import Float


class Vdn(nn.Module):
    """Q_tot = Σ q_i."""

    def __call__(
        self, utilities: Float[Array, "*batch N"], state: Float[Array, "*batch S"]
    ) -> Float[Array, "*batch 1"]:
        return utilities.sum(axis=-1, keepdims=True)


class Independent(nn.Module):
    """No mixing, as in IQL: each agent's utility is regressed on the team's return."""

    def __call__(
        self, utilities: Float[Array, "*batch N"], state: Float[Array, "*batch S"]
    ) -> Float[Array, "*batch N"]:
        return utilities
