"""Gymnasium-Robotics' multi-agent MuJoCo, with one agent for each joint."""

from __future__ import annotations

import io
import warnings
from contextlib import redirect_stderr
from importlib.metadata import version
from typing import Any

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


def split_body(task: str, depth: int, max_steps: int) -> Any:
    """The library's `ParallelEnv`."""
    split = None
    if task == "Humanoid":  # It has no such split of its own.
        (joints,), edges, shared = mamujoco_v1.get_parts_and_edges(task, None)
        split = {"partition": [(joint,) for joint in joints], "edges": edges, "globals": shared}
    return mamujoco_v1.parallel_env(
        task, SPLITS[task], depth, agent_factorization=split, max_episode_steps=max_steps
    )


class Body(Simulator):
    """An agent sees joints up to `depth` links away. Its torque is one of `bins` levels, or continuous.

    The library's own step spends as long on dictionaries as on physics, so we apply its index maps ourselves.
    """

    def __init__(self, task: str, bins: int | None, depth: int, max_steps: int | None) -> None:
        self.bins, self.max_steps = bins, max_steps or LIMIT
        team = split_body(task, depth, self.max_steps)
        self.env, seen = team.single_agent_env.unwrapped, list(team.observation_factorization.values())
        self.owners = np.argsort([joint.act_ids for (joint,) in team.agent_action_partitions])
        self.strongest = self.env.action_space.high
        self.shown = np.arange(max(map(len, seen))) < np.array([[len(each)] for each in seen])
        self.index = np.zeros(self.shown.shape, int)
        self.index[self.shown] = np.concatenate(seen)
        self.legal, self.alive = np.ones((len(seen), bins or 1), bool), np.ones(len(seen), bool)

    def describe(self) -> Description:
        versions = "-".join(f"{name}-{version(name)}" for name in ("gymnasium-robotics", "mujoco"))
        obs, legal, state, *_ = self.reset(0)
        sizes = len(obs), legal.shape[1], obs.shape[1], len(state)
        return Description(*sizes, self.max_steps, versions, continuous=self.bins is None)

    def reset(self, seed: int) -> Moment:
        return self._moment(self.env.reset(seed=seed)[0])

    def step(self, action: np.ndarray) -> Moment:
        share = action[:, 0] if self.bins is None else action * (2 / (self.bins - 1)) - 1
        return self._moment(*self.env.step(share[self.owners] * self.strongest)[:4])

    def close(self) -> None:
        self.env.close()

    def _moment(self, state: np.ndarray, *outcome: Any) -> Moment:
        return Moment(state[self.index] * self.shown, self.legal, state, self.alive, *outcome)
