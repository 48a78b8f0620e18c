"""What the trainer asks of an algorithm."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

from jax import Array
from jaxtyping import Bool, Float, Int, UInt32

from jaxlsvq.agents.head import Head
from jaxlsvq.types import Batch, Hyper, Loss, Params, Tree, View


class Lesson(NamedTuple):
    """All that a loss takes besides the weights that it trains."""

    target: Params
    batch: Batch[View]
    hyper: Hyper
    env_steps: Int[Array, ""]
    noise: UInt32[Array, "B R"]


class Stage(NamedTuple):
    """One gradient step of an update.

    `groups` lists the networks that the step trains. Each group has its own clip and optimiser.
    """

    loss: Callable[[Params, Lesson], Loss]
    groups: Mapping[str, tuple[str, ...]]


class Situation(NamedTuple):
    """All that a team acts on besides its weights and carry. `epsilon` is None in evaluation."""

    view: View
    last_action: Int[Array, "B N"]
    first: Bool[Array, "B"]
    noise: UInt32[Array, "B R"]
    epsilon: Float[Array, ""] | None

    @property
    def inputs(self) -> tuple[Float[Array, "B N O"], Int[Array, "B N"], Bool[Array, "B"]]:
        """What a torso takes."""
        return self.view.obs, self.last_action, self.first


class Decision(NamedTuple):
    """Legal actions, the next carry, and anything else to store with the transition."""

    action: Int[Array, "B N"]
    carry: Tree
    extras: Tree = None


class Learner(ABC):
    """Networks, a way to act and losses. Gradients, optimisers and targets belong to the trainer."""

    head: Head
    stages: tuple[Stage, ...]

    noise_size: int
    """The random words that acting takes, for each environment and step."""

    lesson_noise_size = 0
    """The random words that an update takes, for each sequence."""

    scratch_size = 0
    """Roughly, the floats that an update holds for each row beyond its recurrent networks' own."""

    @abstractmethod
    def init(self, key: Array, view: View) -> Params: ...

    @abstractmethod
    def initial_carry(self, count: int) -> Tree:
        """The state of every recurrent network in `count` environments, which are its first axis."""

    @abstractmethod
    def act(self, params: Params, carry: Tree, now: Situation) -> Decision: ...

    @abstractmethod
    def joint_values(self, params: Params, batch: Batch[View]) -> dict[str, Float[Array, "T B"]]:
        """Each of the learner's estimates of the return after the batch's joint actions, by its name."""


def acting_groups(head: Head, name: str, *others: str) -> dict[str, tuple[str, ...]]:
    """One group for the acting network and `others`, and one for each of the head's own networks."""
    return {name: ("torso", "head", *others), **{own: (own,) for own in head.own_groups}}
