"""The records that every layer shares.

Axis legend, for the whole package:

    M  members of a run          P  data parts of a member
    T  transitions; T+1 rows     B  environments, or sequences of a batch
    N  agents                    A  actions, or the numbers in a continuous one
    O  observation width         S  state width
    H  hidden width              R  random words
    K  subtasks, roles           D  code width
    J  joint actions at a row    V  values at a row: 1, or N without mixing
    Z  MAVEN's latents           G  stages of a matrix game
    U  units of a battle         E  enemy units
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int

type Tree = Any
"""A pytree of arrays whose structure only its owner knows."""

type Params = dict[str, Tree]
"""Weights, by network name."""

type Action = Int[Array, "*batch N"] | Float[Array, "*batch N A"]
"""An index for each agent or, in a continuous task, A numbers within ±1."""

NO_ACTION = -1
"""The last discrete action on an episode's first row. Its one-hot form is all zeros."""


class UnitSlots(NamedTuple):
    """An observation that begins with a slot for each other ally, and then for each enemy.

    A slot begins with the unit's health and its offset east and north. It is zero for a unit out of sight.
    Action `EnvSpec.first_target` + j aims at enemy j.
    """

    allies: int
    enemies: int
    features: int


class EnvSpec(NamedTuple):
    """What is fixed about an environment. Learners get (reward - `reward_zero`) / `reward_unit`.

    In a battle, `idle_actions` do nothing, those from `first_target` on have targets, and the rest move.
    """

    agents: int
    actions: int
    obs_size: int
    state_size: int
    noise_size: int
    max_steps: int
    bootstrap_at_limit: bool
    has_wins: bool
    version: str
    reward_zero: float = 0
    reward_unit: float = 1
    continuous: bool = False
    idle_actions: tuple[int, ...] = ()
    first_target: int | None = None
    slots: UnitSlots | None = None


class View(NamedTuple):
    """What learners see of one moment. In a continuous task, `legal` marks the numbers that an agent has."""

    obs: Float[Array, "*batch N O"]
    legal: Bool[Array, "*batch N A"]
    state: Float[Array, "*batch S"]
    alive: Bool[Array, "*batch N"]


def view_shapes(spec: EnvSpec) -> View:
    """What stands for the view of one environment."""
    team = (1, spec.agents)
    shapes = (*team, spec.obs_size), (*team, spec.actions), (1, spec.state_size), team
    return View._make(map(jax.ShapeDtypeStruct, shapes, (jnp.float32, bool, jnp.float32, bool), strict=True))


class TimeStep(NamedTuple):
    """What one step gave. The rollout applies the time limit.

    A simulator on the host may also cut an episode off itself, or fail: a `broken` step did not happen.
    """

    reward: Float[Array, "B"]
    terminated: Bool[Array, "B"]
    won: Bool[Array, "B"]
    truncated: Bool[Array, "B"] | None = None
    broken: Bool[Array, "B"] | None = None


class Batch[Seen](NamedTuple):
    """Sequences of T transitions. Transition t leads from row t to row t+1.

    `seen` holds the environment's frames in replay, and `View`s in a learner. An episode's final
    observation has a row of its own. The transition out of that row is not `valid`: it is either
    padding or the reset that leads to a `first` row. `discount` is 0 where the return must not
    bootstrap and 1 elsewhere. `carry` is the recurrent state on entering row 0, and `extras` is
    whatever the learner recorded at each of the T+1 rows as it acted.
    """

    seen: Seen
    first: Bool[Array, "T+1 B"]
    last_action: Action
    reward: Float[Array, "T B"]
    discount: Float[Array, "T B"]
    valid: Bool[Array, "T B"]
    carry: Tree
    extras: Tree = None

    @property
    def before(self) -> Seen:
        """The T rows that transitions leave."""
        return jax.tree.map(lambda leaf: leaf[:-1], self.seen)

    @property
    def after(self) -> Seen:
        """The T rows that transitions reach."""
        return jax.tree.map(lambda leaf: leaf[1:], self.seen)

    @property
    def action(self) -> Action:
        return self.last_action[1:]


class Hyper(NamedTuple):
    """A member's continuous settings. They are traced, so members may differ in them."""

    lr: Float[Array, ""]
    clip: Float[Array, ""]
    average_rate: Float[Array, ""]
    gamma: Float[Array, ""]
    td_lambda: Float[Array, ""]
    reward_scale: Float[Array, ""]
    epsilon_start: Float[Array, ""]
    epsilon_end: Float[Array, ""]
    epsilon_steps: Float[Array, ""]
    own: Mapping[str, Float[Array, ""]]
    """The other traced settings under `algo`, by their dotted names there."""


class Ratio(NamedTuple):
    """A statistic kept as two sums, so that it can be added over updates and devices."""

    total: Float[Array, "..."]
    divisor: Float[Array, ""]

    @classmethod
    def mean(cls, values: Float[Array, "*shape"], counted: Bool[Array, "*shape"]) -> "Ratio":
        return cls(jnp.sum(jnp.where(counted, values, 0)), jnp.sum(counted, dtype=jnp.float32))


class Loss(NamedTuple):
    """Named loss terms, statistics to log, and weights that are `assigned` in place of being trained.

    The update sums the terms' means over valid transitions.
    """

    terms: Mapping[str, Float[Array, "T B"]]
    stats: Mapping[str, Ratio]
    assigned: Mapping[str, Tree] = {}

    def __or__(self, other: "Loss") -> "Loss":
        return Loss._make({**ours, **theirs} for ours, theirs in zip(self, other, strict=True))
