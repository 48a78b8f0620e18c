"""What turns an agent's recurrent state into one value for each action."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from jax import Array
from jaxtyping import Bool, Float

from jaxlsvq.ops.layers import Mlp, forward
from jaxlsvq.types import Batch, Hyper, Loss, Params, View


class Head(ABC):
    """A head may bring networks that learn by a loss of its own. Learners need not know of them."""

    own_groups: tuple[str, ...] = ()
    """Networks that each get their own gradient clip and optimiser."""

    refit_every: int | None = None
    """`refit` runs before the first update and then at this interval; never, if None."""

    @abstractmethod
    def init(self, key: Array, hidden: Float[Array, "B N H"], view: View) -> Params: ...

    @abstractmethod
    def values(
        self, params: Params, hidden: Float[Array, "*batch N H"], context: Float[Array, "..."]
    ) -> Float[Array, "*batch N A"]:
        """`context` is what a head may be generated from: the observations, or MAVEN's latent."""

    def loss(self, params: Params, batch: Batch[View], hyper: Hyper) -> Loss:
        return Loss({}, {})

    def target_params(self, params: Params, target: Params) -> Params:
        """The weights that the target network uses."""
        return target

    def refit(self, params: Params, batch: Batch[View], untrained: Bool[Array, ""]) -> Params:
        """Set weights from data by other means than a gradient."""
        return params

    def report(self, means: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Metrics that are functions of the mean statistics."""
        return {}


class LinearHead(Head):
    """One dense layer, as in QMIX."""

    def __init__(self, actions: int) -> None:
        self.layer = Mlp((actions,))

    def init(self, key: Array, hidden: Float[Array, "B N H"], view: View) -> Params:
        return {"head": self.layer.init(key, hidden)}

    def values(
        self, params: Params, hidden: Float[Array, "*batch N H"], context: Float[Array, "..."]
    ) -> Float[Array, "*batch N A"]:
        return forward(self.layer, params["head"], hidden)
