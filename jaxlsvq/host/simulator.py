"""What a worker asks of a simulator, and the rows that it exchanges with the trainer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

IDLE, STEP, RESET = range(3)
"""The kinds of order."""


class Description(NamedTuple):
    """What is fixed about a task. The fields are `EnvSpec`'s."""

    agents: int
    actions: int
    obs_size: int
    state_size: int
    max_steps: int
    version: str
    continuous: bool = False
    idle_actions: tuple[int, ...] = ()
    first_target: int | None = None

    @property
    def order(self) -> np.dtype:
        """A row for one simulator. Rows travel as bytes, which every version of NumPy reads alike."""
        action = ("f4", (self.agents, self.actions)) if self.continuous else ("i4", (self.agents,))
        return np.dtype([("slot", "i4"), ("kind", "i4"), ("seed", "u4"), ("action", *action)], align=True)

    @property
    def reply(self) -> np.dtype:
        """A `Moment`, then whether it has `won` at all, and whether it is there."""
        view = [
            ("obs", "f4", (self.agents, self.obs_size)),
            ("legal", "?", (self.agents, self.actions)),
            ("state", "f4", (self.state_size,)),
            ("alive", "?", (self.agents,)),
        ]
        flags = [(name, "?") for name in ("terminated", "truncated", "won", "judged", "sound")]
        return np.dtype([*view, ("reward", "f4"), *flags], align=True)


class Moment(NamedTuple):
    """A view ([N, O], [N, A], [S] and [N]), and what the step that led to it gave."""

    obs: Any
    legal: Any
    state: Any
    alive: Any
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    won: bool | None = None


class Simulator(ABC):
    """One copy of a task. Its constructor takes the task's settings by name, `max_steps` among them."""

    @abstractmethod
    def describe(self) -> Description:
        """Asked of a copy that is then closed."""

    @abstractmethod
    def reset(self, seed: int) -> Moment: ...

    @abstractmethod
    def step(self, action: np.ndarray) -> Moment:
        """`action` is [N] indices, or [N, A] numbers within ±1."""

    @abstractmethod
    def close(self) -> None: ...
