"""SMAClite (uoe-agents/smaclite), a simulator of SMAC's battles that needs no game."""

from __future__ import annotations

from typing import Any

import numpy as np
from smaclite.env import SMACliteEnv
from smaclite.env.maps.map import MapPreset

from jaxlsvq.host.simulator import Description, Moment, Simulator
from jaxlsvq.host.starcraft import battle, look

LIMIT = 150
"""It has none of its own."""


class SmacLite(Simulator):
    def __init__(self, map: str, kwargs: dict[str, Any], max_steps: int | None) -> None:
        self.env = SMACliteEnv(MapPreset[f"MAP_{map.upper()}"].value, **kwargs)
        self.max_steps = max_steps or LIMIT

    def describe(self) -> Description:
        sizes = self.env.n_agents, self.env.n_actions, self.env.obs_size, self.env.state_size
        return battle(*sizes, max_steps=self.max_steps, version="smaclite")

    def reset(self, seed: int) -> Moment:
        self.env.last_actions[:] = 0  # Its first state would show the end of the episode before.
        return look(self.env, self.env.reset(seed=seed)[0])

    def step(self, action: np.ndarray) -> Moment:
        obs, reward, terminated, _, info = self.env.step(action.tolist())
        return look(self.env, obs)._replace(reward=reward, terminated=terminated, won=info["battle_won"])

    def close(self) -> None:
        self.env.close()
