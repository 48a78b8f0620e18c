"""What the trainer asks of an algorithm."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int, UInt32

from jaxlsvq.agents.head import Head
from jaxlsvq.ops.sampling import scramble
from jaxlsvq.ops.trees import select
from jaxlsvq.types import Action, Batch, Hyper, Loss, Params, Tree, View

ONLINE, TARGET = 0, 1
"""Which of a sequence's random words seeds each network's choices."""


class Lesson(NamedTuple):
    """All that a loss takes besides the weights that it trains.

    A device may hold only part of the batch. `pool` sums a value over all the parts.
    """

    target: Params
    batch: Batch[View]
    hyper: Hyper
    env_steps: Int[Array, ""]
    noise: UInt32[Array, "B R"]
    pool: Callable[[Tree], Tree]

    def words(self, stream: int, *shape: int) -> UInt32[Array, "T+1 B *shape"]:
        """Random words for every row, all from one of each sequence's R."""
        rows = len(self.batch.first)
        places = jnp.arange(rows * math.prod(shape)).reshape(rows, 1, *shape)
        return scramble(self.noise[:, stream].reshape(-1, *[1] * len(shape)), places)

    def mean(
        self, values: Float[Array, "*shape"], counted: Bool[Array, "*#leading"]
    ) -> Float[Array, "*rest"]:
        """The mean of the counted rows of the whole batch."""
        counted = jnp.broadcast_to(counted, values.shape[: counted.ndim])
        kept = select(counted, values, 0.0).sum(axis=range(counted.ndim))
        total, count = self.pool((kept, counted.sum(dtype=jnp.float32)))
        return total / jnp.maximum(count, 1)

    def term(self, values: Float[Array, "T B N"], counted: Bool[Array, "T B #N"]) -> Float[Array, "T B"]:
        """A loss term whose mean over valid transitions is the mean of the counted values."""
        valid = self.batch.valid
        counted = jnp.broadcast_to(counted, values.shape) & valid[..., None]
        per_step = self.mean(counted.sum(axis=-1, dtype=jnp.float32), valid)
        return jnp.where(counted, values, 0).sum(axis=-1) / jnp.maximum(per_step, 1e-9)


class Stage(NamedTuple):
    """One gradient step of an update.

    `groups` lists the networks that the step trains. Each group has its own clip and optimiser. A stage
    with none only assigns weights, which the target and the average then take at once.
    `lr_ratio` names a setting that multiplies the learning rate. The step is skipped unless `when` holds.
    """

    loss: Callable[[Params, Lesson], Loss]
    groups: Mapping[str, tuple[str, ...]]
    lr_ratio: str | None = None
    when: Callable[[Params], Bool[Array, ""]] | None = None


class Situation(NamedTuple):
    """All that a team acts on besides its weights and carry.

    `clock` counts the episode's steps so far. `epsilon` is None in evaluation.
    """

    view: View
    last_action: Action
    clock: Int[Array, "B"]
    noise: UInt32[Array, "B R"]
    epsilon: Float[Array, ""] | None

    @property
    def first(self) -> Bool[Array, "B"]:
        return self.clock == 0

    @property
    def inputs(self) -> tuple[Float[Array, "B N O"], Action, Bool[Array, "B"]]:
        """What a torso takes."""
        return self.view.obs, self.last_action, self.first


class Decision(NamedTuple):
    """Legal actions, the next carry, and anything else to store with the transition."""

    action: Action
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

    acts_on_state = False
    """Whether greedy actions depend on the global state."""

    notes: tuple[str, ...] = ()
    """What to tell the user as a run starts."""

    @property
    def prelude_steps(self) -> int:
        """The steps of random play that a run begins with. Only the `prelude` learns in them."""
        return self.head.pretrain_steps

    @property
    def prelude(self) -> tuple[Stage, ...]:
        return self._head_stages if self.head.pretrain_steps else ()

    @property
    def main_stages(self) -> tuple[Stage, ...]:
        """What an update runs once the prelude is over: the learner's stages, then the head's."""
        return self.stages + (() if self.head.pretrain_steps else self._head_stages)

    @property
    def _head_stages(self) -> tuple[Stage, ...]:
        def loss(params: Params, lesson: Lesson) -> Loss:
            return self.head.loss(params, lesson.batch, lesson.hyper)

        return (Stage(loss, {own: (own,) for own in self.head.own_groups}),) if self.head.own_groups else ()

    @property
    def subtasks(self) -> int:
        """How many subtasks or roles there are; 0 if the algorithm has none."""
        return self.head.subtasks

    def subtask(self, params: Params, carry: Tree, view: View) -> Int[Array, "B N"] | None:
        """Each agent's subtask or role at a step, given the carry that `act` left."""
        return self.head.subtask(params, view.obs)

    def encoding(self, params: Params, carry: Tree, view: View) -> Float[Array, "B N D"] | None:
        """The vector that the subtask was chosen from."""
        return self.head.encoding(params, view.obs)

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


ACTING = ("torso", "head")
"""The networks of the agent that acts."""
