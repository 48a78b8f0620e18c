"""The mixers without weights."""

from jax import Array
from jaxtyping import Float

from jaxlsvq.mixers.mixer import Mix, Mixer
from jaxlsvq.types import Tree, View


class Vdn(Mixer):
    """Q_tot = Σ q_i."""

    def prepare(self, weights: Tree, values: Float[Array, "*batch N A"], view: View) -> Mix:
        return lambda utilities, _: utilities.sum(axis=-1, keepdims=True)


class Independent(Mixer):
    """No mixing, as in IQL: each agent's utility is regressed on the team's return."""

    def prepare(self, weights: Tree, values: Float[Array, "*batch N A"], view: View) -> Mix:
        return lambda utilities, _: utilities
