"""Any PettingZoo `ParallelEnv`."""

from __future__ import annotations

import pkgutil
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from jaxlsvq.errors import UserError
from jaxlsvq.host.simulator import Description, Moment, Simulator

DEFAULT_LIMIT = 1000
"""For a task that states no limit."""


class ParallelTask(Simulator):
    """Observations are flattened and padded to one width, and actions to one count.

    An agent that is not in play sees zeros, and has action 0 alone, which is not passed on.
    """

    def __init__(self, env: Any, max_steps: int | None) -> None:
        if not isinstance(env, ParallelEnv):
            raise UserError(
                f"it is a {type(env).__name__}, not a ParallelEnv. Most modules have `parallel_env`"
            )
        self.env, self.max_steps, self.agents = env, max_steps, list(env.possible_agents)
        self.seen = [_without_mask(env.observation_space(agent)) for agent in self.agents]
        self.spaces = [env.action_space(agent) for agent in self.agents]
        self.continuous = all(isinstance(space, spaces.Box) and space.is_bounded() for space in self.spaces)
        counts = np.array([self._action_count(*each) for each in zip(self.agents, self.spaces)])
        self.all_legal = np.arange(counts.max()) < counts[:, None]
        self.obs_size = max(map(spaces.flatdim, self.seen))
        self.inner = getattr(env, "unwrapped", env)
        # The base class's `state` needs a `metadata` even to say that it is not implemented.
        self.has_state = type(self.inner).state is not ParallelEnv.state

    def describe(self) -> Description:
        limits = self.max_steps, *(getattr(self.inner, name, None) for name in ("max_cycles", "max_steps"))
        return Description(
            agents=len(self.agents),
            actions=self.all_legal.shape[1],
            obs_size=self.obs_size,
            state_size=len(self.reset(0).state),
            max_steps=int(next(filter(None, limits), DEFAULT_LIMIT)),
            version=f"pettingzoo-{version('pettingzoo')}",
            continuous=self.continuous,
        )

    def reset(self, seed: int) -> Moment:
        observations, infos = self.env.reset(seed=seed)
        return self._view(observations, infos, self.env.agents)

    def step(self, action: np.ndarray) -> Moment:
        playing = set(self.env.agents)
        each = zip(self.agents, self.spaces, action)
        observations, rewards, terminations, truncations, infos = self.env.step(
            {agent: self._decoded(space, chosen) for agent, space, chosen in each if agent in playing}
        )
        staying = [
            agent for agent in self.env.agents if not (terminations.get(agent) or truncations.get(agent))
        ]
        cut_off = [] if staying else [agent for agent in playing if truncations[agent] > terminations[agent]]
        verdicts = [
            info["won"] for info in (infos, *infos.values()) if isinstance(info, Mapping) and "won" in info
        ]
        return self._view(observations, infos, staying or cut_off)._replace(
            reward=sum(rewards[agent] for agent in self.agents if agent in playing) / len(playing),
            terminated=not (staying or cut_off),
            truncated=bool(cut_off),
            won=any(verdicts) if verdicts else None,
        )

    def close(self) -> None:
        self.env.close()

    def _view(self, observations: Mapping, infos: Mapping, present: list) -> Moment:
        obs, legal = np.zeros((len(self.agents), self.obs_size), np.float32), self.all_legal.copy()
        alive = [agent in present for agent in self.agents]
        for row, agent in enumerate(self.agents):
            if not alive[row]:
                legal[row, 1:] = False
                continue
            seen, mask = observations[agent], infos.get(agent, {}).get("action_mask")
            if isinstance(seen, dict):
                mask = seen.get("action_mask", mask)
            size = spaces.flatdim(self.seen[row])
            obs[row, :size] = np.asarray(spaces.flatten(self.seen[row], seen)).reshape(size)
            if mask is not None and not self.continuous:
                legal[row, : self.spaces[row].n] = np.reshape(mask, self.spaces[row].n)
                legal[row, 0] |= not legal[row].any()  # As Gymnasium's own sampling reads an empty mask.
        return Moment(obs, legal, self._state(obs), alive)

    def _state(self, obs: np.ndarray) -> np.ndarray:
        if self.has_state:
            try:
                return np.ravel(self.env.state())
            except NotImplementedError:
                self.has_state = False
        return obs.ravel()

    def _decoded(self, space: Any, action: np.ndarray) -> Any:
        if not self.continuous:
            return int(action + space.start)
        share = (action[: space.low.size].reshape(space.shape) + 1) / 2
        return np.minimum(space.low + share * (space.high - space.low), space.high).astype(space.dtype)

    def _action_count(self, agent: str, space: Any) -> int:
        if not (self.continuous or isinstance(space, spaces.Discrete)):
            raise UserError(
                "every agent needs one Discrete action, or else every agent a Box with finite bounds, "
                f"but {agent} has {space}"
            )
        return spaces.flatdim(space)


class NamedTask(ParallelTask):
    """The task that `package.module:factory` makes."""

    def __init__(self, id: str, kwargs: dict[str, Any], max_steps: int | None) -> None:
        try:
            factory = pkgutil.resolve_name(id)
        except (ImportError, AttributeError) as error:
            raise UserError(f"env.id={id} could not be imported: {error}") from error
        super().__init__(factory(**kwargs), max_steps)


def _without_mask(space: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return spaces.Dict({name: part for name, part in space.items() if name != "action_mask"})
    return space
