"""What turns an agent's recurrent state into one value for each action."""

from abc import ABC, abstractmethod

from jax import Array
from jaxtyping import Bool, Float, Int

from jaxlsvq.ops.blend import blend
from jaxlsvq.ops.layers import Mlp, fan_in_uniform, forward
from jaxlsvq.types import Batch, Hyper, Loss, Params, View


class Head(ABC):
    """A head may bring networks that learn by a loss of its own. Learners need not know of them."""

    own_groups: tuple[str, ...] = ()
    """Networks that each get their own gradient clip and optimiser."""

    pretrain_steps = 0
    """If not 0, those networks learn alone for this many steps of random play, and are then frozen."""

    subtasks = 0
    """How many subtasks `subtask` chooses among."""

    refit_every: int | None = None
    """`refit` runs before the first update and then at this interval; never, if None."""

    @abstractmethod
    def init(self, key: Array, hidden: Float[Array, "B N H"], view: View) -> Params: ...

    @abstractmethod
    def values(
        self, params: Params, hidden: Float[Array, "*batch N H"], context: Float[Array, "..."]
    ) -> Float[Array, "*batch N A"]:
        """`context` is what a head may be generated from: the observations, a latent or roles."""

    def subtask(self, params: Params, obs: Float[Array, "*batch O"]) -> Int[Array, "*batch"] | None:
        return None

    def encoding(self, params: Params, obs: Float[Array, "*batch O"]) -> Float[Array, "*batch D"] | None:
        """The vector that a subtask is chosen from."""
        return None

    def loss(self, params: Params, batch: Batch[View], hyper: Hyper) -> Loss:
        return Loss({}, {})

    def target_params(self, params: Params, target: Params) -> Params:
        """The weights that the target network uses."""
        return target

    def refit(self, params: Params, batch: Batch[View], untrained: Bool[Array, ""]) -> Params:
        """Set weights from data by other means than a gradient."""
        return params


class LinearHead(Head):
    """One dense layer, as in QMIX, after any `hidden` ones."""

    def __init__(self, outputs: int, hidden: tuple[int, ...] = ()) -> None:
        self.layer = Mlp((*hidden, outputs))

    def init(self, key: Array, hidden: Float[Array, "B N H"], view: View) -> Params:
        return {"head": self.layer.init(key, hidden)}

    def values(
        self, params: Params, hidden: Float[Array, "*batch N H"], context: Float[Array, "..."]
    ) -> Float[Array, "*batch N A"]:
        return forward(self.layer, params["head"], hidden)


class RolesHead(Head):
    """A dense layer for each of K roles. The context is each agent's role, or its share of every role."""

    def __init__(self, roles: int, outputs: int, fan_in: int) -> None:
        self.roles, self.outputs, self.start = roles, outputs, fan_in_uniform(fan_in)

    def init(self, key: Array, hidden: Float[Array, "B N H"], view: View) -> Params:
        return {"head": self.start(key, (self.roles, hidden.shape[-1] + 1, self.outputs))}

    def values(
        self,
        params: Params,
        hidden: Float[Array, "*batch N H"],
        context: Float[Array, "*batch N K"] | Int[Array, "*batch N"],
    ) -> Float[Array, "*batch N A"]:
        return blend(hidden, params["head"], context)
