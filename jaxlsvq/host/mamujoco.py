"""Gymnasium-Robotics' multi-agent MuJoCo, with one agent for each joint."""

from __future__ import annotations

import io
import warnings
from contextlib import redirect_stderr
from importlib.metadata import version

import mujoco
import numpy as np

from jaxlsvq.host.simulator import Description, Moment, Simulator

# On import it prints a notice about other tasks.
with redirect_stderr(io.StringIO()):
    from gymnasium_robotics import mamujoco_v1
# Its own handler writes a log file into the current folder, and once for every copy.
mujoco.set_mju_user_warning(warnings.warn)

SPLITS = {"Hopper": "3x1", "HalfCheetah": "6x1", "Humanoid": "17x1"}
LIMIT = 1000


class Body(Simulator):
    """An agent sees joints up to `depth` links away. Its torque is one of `bins` levels, or continuous."""

    def __init__(self, task: str, bins: int | None, depth: int, max_steps: int | None) -> None:
        self.bins, self.max_steps, split = bins, max_steps or LIMIT, None
        if task == "Humanoid":  # The library has no such split of its own.
            (joints,), edges, shared = mamujoco_v1.get_parts_and_edges(task, None)
            split = {"partition": [(joint,) for joint in joints], "edges": edges, "globals": shared}
        self.env = mamujoco_v1.parallel_env(
            task, SPLITS[task], depth, agent_factorization=split, max_episode_steps=self.max_steps
        )
        self.agents = self.env.possible_agents
        self.strongest = self.env.action_space(self.agents[0]).high
        self.obs_size = max(self.env.observation_space(agent).shape[0] for agent in self.agents)
        self.legal, self.alive = np.ones((len(self.agents), bins or 1), bool), np.ones(len(self.agents), bool)

    def describe(self) -> Description:
        versions = "-".join(f"{name}-{version(name)}" for name in ("gymnasium-robotics", "mujoco"))
        sizes = *self.legal.shape, self.obs_size, len(self.env.state())
        return Description(*sizes, self.max_steps, versions, continuous=self.bins is None)

    def reset(self, seed: int) -> Moment:
        return self._moment(self.env.reset(seed=seed)[0])

    def step(self, action: np.ndarray) -> Moment:
        share = action if self.bins is None else action[:, None] * (2 / (self.bins - 1)) - 1
        observations, *by_agent, _ = self.env.step(dict(zip(self.agents, share * self.strongest)))
        return self._moment(observations, *(same[self.agents[0]] for same in by_agent))

    def close(self) -> None:
        self.env.close()

    def _moment(self, observations: dict[str, np.ndarray], *outcome: float) -> Moment:
        obs = np.zeros((len(self.agents), self.obs_size), np.float32)
        for row, seen in zip(obs, observations.values()):
            row[: len(seen)] = seen
        return Moment(obs, self.legal, self.env.state(), self.alive, *outcome)  # type: ignore[arg-type]
