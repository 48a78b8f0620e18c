"""What the trainer asks of an algorithm."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from jax import Array
from jaxtyping import Bool, Float, Int, UInt32

from jaxlsvq.agents.head import Head
from jaxlsvq.types import Batch, Hyper, Loss, Params, Tree, View


class Stage(NamedTuple):
    """One gradient step of an update: a loss of (weights, target weights, batch, settings).

    `groups` lists the networks that the step trains. Each group has its own clip and optimiser.
    """

    loss: Callable[[Params, Params, Batch[View], Hyper], Loss]
    groups: Mapping[str, tuple[str, ...]]


class Exploration(NamedTuple):
    epsilon: Float[Array, ""]
    noise: UInt32[Array, "B R"]


class Learner(Protocol):
    """Networks, a way to act and losses. Gradients, optimisers and targets belong to the trainer."""

    head: Head
    stages: tuple[Stage, ...]
    noise_size: int
    """The random words that exploring takes, for each environment and step."""

    def init(self, key: Array, view: View) -> Params: ...

    def initial_carry(self, count: int) -> Tree:
        """The recurrent state of `count` environments, which are its first axis."""

    def act(
        self,
        params: Params,
        carry: Tree,
        view: View,
        last_action: Int[Array, "B N"],
        first: Bool[Array, "B"],
        exploration: Exploration | None,
    ) -> tuple[Tree, Int[Array, "B N"]]:
        """The next carry and legal actions: greedy ones if `exploration` is None."""
