"""What SMAC, SMACv2 and SMAClite have in common."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

import numpy as np

from jaxlsvq.errors import UserError
from jaxlsvq.host.simulator import Description, Moment, Simulator

NO_OP, STOP, FIRST_TARGET = 0, 1, 6


def battle(*sizes: int, max_steps: int, version: str) -> Description:
    agents, actions, obs, state = map(int, sizes)
    return Description(agents, actions, obs, state, max_steps, version, False, (NO_OP, STOP), FIRST_TARGET)


def look(env: Any, obs: Any) -> Moment:
    """Only the dead have the no-op."""
    legal = np.array(env.get_avail_actions(), bool)
    return Moment(obs, legal, env.get_state(), ~legal[:, NO_OP])


class StarCraft(Simulator):
    """A game of StarCraft II. Its first reset launches it, and the game takes that reset's seed."""

    package: str

    def __init__(self, kwargs: dict[str, Any], max_steps: int | None) -> None:
        # With this flag a time-out can be told from a defeat. It changes nothing else.
        self.kwargs, self.max_steps = kwargs | {"continuing_episode": True}, max_steps
        self.env: Any = None

    @abstractmethod
    def make(self, seed: int) -> Any:
        """The package's environment, not yet launched."""

    def reseed(self, seed: int) -> None:
        """Seed whatever an episode draws outside the game."""

    def describe(self) -> Description:
        info = self.make(0).get_env_info()
        sizes = info["n_agents"], info["n_actions"], info["obs_shape"], info["state_shape"]
        return battle(*sizes, max_steps=self.max_steps or info["episode_limit"], version=self.package)

    def reset(self, seed: int) -> Moment:
        if self.env is None:
            self.env = self.make(seed)
            # It must end each episode itself: a reset before the first has ended launches a second game.
            game = getattr(self.env, "env", self.env)
            game.episode_limit = self.max_steps or game.episode_limit
        self.reseed(seed)
        self.env.reset()
        return self._look()

    def step(self, action: np.ndarray) -> Moment:
        reward, over, info = self.env.step(action.tolist())
        timed_out = bool(info.get("episode_limit"))
        return self._look()._replace(
            reward=reward, terminated=over and not timed_out, truncated=timed_out, won=info["battle_won"]
        )

    def close(self) -> None:
        if self.env is not None:
            self.env.close()

    def _look(self) -> Moment:
        # The package relaunches a crashed game silently, and then shows an old frame and a false ending.
        if self.env.force_restarts:
            raise UserError("the connection to StarCraft II was lost")
        return look(self.env, self.env.get_obs())
