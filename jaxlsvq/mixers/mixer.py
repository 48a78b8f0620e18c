"""What a learner asks of a mixer."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from jaxlsvq.errors import UserError
from jaxlsvq.ops.choice import value_of
from jaxlsvq.types import Tree, View

type Mix = Callable[[Float[Array, "J *batch N"], Int[Array, "J *batch N"]], Float[Array, "J *batch V"]]
"""From the utilities of J joint actions at each row, and those actions, to their values."""


class Mixer(ABC):
    def init(self, key: Array, view: View) -> Tree:
        return {}

    @abstractmethod
    def prepare(self, weights: Tree, values: Float[Array, "*batch N A"], view: View) -> Mix:
        """Do, once, all the work that does not depend on the joint action."""

    def score(
        self, weights: Tree, values: Float[Array, "*batch N A"], view: View, action: Int[Array, "*batch N"]
    ) -> Float[Array, "*batch V"]:
        """The value of one joint action at each row."""
        mix = self.prepare(weights, values, view)
        return self._checked(mix, value_of(values, action)[None], action[None])[0]

    def scorer(
        self, weights: Tree, values: Float[Array, "*batch N A"], view: View
    ) -> Callable[[Int[Array, "J *batch N"]], Float[Array, "J *batch V"]]:
        """`score` for many joint actions at each row."""
        mix, by_action = self.prepare(weights, values, view), jnp.moveaxis(values, -1, 0)

        def score(actions: Array) -> Array:
            # A chain of selections spares storing J copies of the values.
            utilities = jnp.zeros(actions.shape)
            for action, value in enumerate(by_action):
                utilities = jnp.where(actions == action, value, utilities)
            return self._checked(mix, utilities, actions)

        return score

    def _checked(self, mix: Mix, utilities: Array, actions: Array) -> Array:
        """Another shape might broadcast against the returns, and train on nonsense."""
        mixed, wanted = mix(utilities, actions), (*utilities.shape[:-1], 1)
        if mixed.shape not in (wanted, utilities.shape):
            raise UserError(
                f"{type(self).__name__} mixes utilities of shape {utilities.shape} into {mixed.shape}. "
                f"It should give {wanted}: a last axis of 1 in place of the agents'."
            )
        return mixed
