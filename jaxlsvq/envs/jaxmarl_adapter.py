"""Any JaxMARL `MultiAgentEnv` as an `Env`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import UInt32

from jaxlsvq.envs.protocol import Env
from jaxlsvq.errors import UserError
from jaxlsvq.types import Action, EnvSpec, TimeStep, Tree, View

KEY_WORDS = 2


class TaskState(NamedTuple):
    inner: Tree
    view: View


class JaxmarlEnv(Env):
    """Agents' observations are flattened and padded to one width, and their actions to one count.

    Continuous actions are stretched from ±1 to the task's bounds.

    The team reward is the agents' mean, `done["__all__"]` a true ending and `info["won"]` the win flag.
    """

    def __init__(self, task: Any, max_steps: int, bootstrap_at_limit: bool, version: str) -> None:
        self.task = task
        self.spaces = [task.action_space(agent) for agent in task.agents]
        self.continuous = all(hasattr(space, "low") for space in self.spaces)
        self.action_counts = [_action_count(task, agent, self.continuous) for agent in task.agents]
        noise = jax.ShapeDtypeStruct((KEY_WORDS,), jnp.uint32)
        self._start = jax.eval_shape(self._raw_reset, noise)
        action = jax.ShapeDtypeStruct((len(task.agents),), jnp.int32)
        if self.continuous:
            action = jax.ShapeDtypeStruct((len(task.agents), max(self.action_counts)), jnp.float32)
        self._stepped, _, won = jax.eval_shape(self._raw_step, self._start, action, noise)
        _refuse_changed_shapes(self._start.inner, self._stepped.inner)
        self.spec = EnvSpec(
            agents=len(task.agents),
            actions=max(self.action_counts),
            obs_size=self._start.view.obs.shape[-1],
            state_size=self._start.view.state.shape[-1],
            noise_size=KEY_WORDS,
            max_steps=max_steps,
            bootstrap_at_limit=bootstrap_at_limit,
            has_wins=won is not None,
            version=version,
            continuous=self.continuous,
        )

    def reset(self, noise: UInt32[Array, "B R"]) -> TaskState:
        return jax.vmap(lambda words: self._as_stepped(self._raw_reset(words)))(noise)

    def step(
        self, state: TaskState, action: Action, noise: UInt32[Array, "B R"]
    ) -> tuple[TaskState, TimeStep]:
        def one(state: TaskState, action: Array, words: Array) -> tuple[TaskState, TimeStep]:
            state, (reward, terminated), won = self._raw_step(state, action, words)
            return self._as_stepped(state), TimeStep(
                reward, terminated, jnp.asarray(False if won is None else won)
            )

        return jax.vmap(one)(state, action, noise)

    def frame(self, state: TaskState) -> View:
        return state.view

    def view(self, frame: View) -> View:
        return frame

    def terminated(self, inner: Tree, dones: Mapping[str, Array]) -> Array:
        return dones["__all__"]

    def won(self, inner: Tree, info: Mapping[str, Array]) -> Array | None:
        return jnp.any(jnp.asarray(info["won"])) if "won" in info else None

    def world_state(self, inner: Tree, obs: Mapping[str, Array]) -> Array:
        parts = [obs["world_state"]] if "world_state" in obs else [obs[agent] for agent in self.task.agents]
        return jnp.concatenate([jnp.ravel(part) for part in parts])

    def alive(self, inner: Tree, dones: Mapping[str, Array]) -> Array:
        """An agent counts as gone when it is done and the episode is not."""
        gone = jnp.stack([jnp.asarray(dones.get(agent, False), bool) for agent in self.task.agents])
        return ~gone | jnp.asarray(dones.get("__all__", False), bool)

    def _raw_reset(self, words: Array) -> TaskState:
        obs, inner = self.task.reset(words)
        self._obs_sizes = list(map(jnp.size, self._by_agent("observation", obs)))
        return TaskState(inner, self._view(inner, obs, {}))

    def _raw_step(
        self, state: TaskState, action: Array, words: Array
    ) -> tuple[TaskState, tuple[Array, Array], Array | None]:
        given = list(map(_stretched, self.spaces, action, strict=True)) if self.continuous else action
        actions = dict(zip(self.task.agents, given, strict=True))
        obs, inner, rewards, dones, info = self.task.step_env(words, state.inner, actions)
        self._by_agent("observation", obs, self._obs_sizes, "as after a reset")
        each = self._by_agent("reward", rewards, [1] * len(given), "a single number")
        reward = jnp.mean(jnp.stack([jnp.float32(one).reshape(()) for one in each]))
        terminated = jnp.asarray(self.terminated(inner, dones), bool).reshape(())
        return TaskState(inner, self._view(inner, obs, dones)), (reward, terminated), self.won(inner, info)

    def _by_agent(self, what: str, given: Any, sizes: Sequence[int] = (), why: str = "") -> list[Array]:
        """The agents' arrays in order, once it is sure that they have these sizes."""
        owner = type(self.task).__name__
        for agent in self.task.agents:
            if not (isinstance(given, Mapping) and agent in given):
                raise UserError(f"{owner} gives no {what} for {agent}. It should give a dictionary by agent.")
        arrays = [jnp.asarray(given[agent]) for agent in self.task.agents]
        for agent, array, size in zip(self.task.agents, arrays, sizes, strict=False):
            if array.size != size:
                raise UserError(
                    f"{owner}'s {what} for {agent} has shape {array.shape}. Its size should be {size}, {why}."
                )
        return arrays

    def _as_stepped(self, state: TaskState) -> TaskState:
        """Tasks often start with other number types than they step with, which a loop cannot carry."""
        return jax.tree.map(
            lambda leaf, like: jnp.asarray(leaf, like.dtype).reshape(like.shape), state, self._stepped
        )

    def _view(self, inner: Tree, obs: Mapping[str, Array], dones: Mapping[str, Array]) -> View:
        try:
            # JaxMARL's Hanabi has its own name for masks.
            masks = getattr(self.task, "get_legal_moves", self.task.get_avail_actions)(inner)
            each = self._by_agent("mask", masks, self.action_counts, "as in its action space")
            legal = [mask.astype(bool) for mask in each]
        except NotImplementedError:
            legal = [jnp.ones(count, bool) for count in self.action_counts]
        return View(
            obs=_padded([obs[agent] for agent in self.task.agents]).astype(jnp.float32),
            legal=_padded(legal),
            state=self.world_state(inner, obs).astype(jnp.float32),
            alive=self.alive(inner, dones),
        )


def _refuse_changed_shapes(started: Tree, stepped: Tree) -> None:
    before, after = (
        {jax.tree_util.keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(state)}
        for state in (started, stepped)
    )
    for name in before | after:
        if name not in before or name not in after or before[name].size != after[name].size:
            was, now = (
                f"has shape {each[name].shape}" if name in each else "is missing" for each in (before, after)
            )
            raise UserError(
                f"state{name} {was} after `reset`, but {now} after `step_env`. They should agree."
            )


def _action_count(task: Any, agent: str, continuous: bool) -> int:
    space = task.action_space(agent)
    if continuous and np.isfinite(space.low).all() and np.isfinite(space.high).all():
        return math.prod(space.shape)
    if not hasattr(space, "n") or np.ndim(space.n):
        raise UserError(
            f"every agent needs one discrete action, or else every agent a Box with finite bounds, "
            f"but {agent} of {type(task).__name__} has a {type(space).__name__} action space."
        )
    return int(space.n)


def _stretched(space: Any, action: Array) -> Array:
    share = (action[: math.prod(space.shape)].reshape(space.shape) + 1) / 2
    return space.low + share * (space.high - space.low)


def _padded(rows: list[Array]) -> Array:
    rows = [jnp.ravel(row) for row in rows]
    width = max(map(len, rows))
    return jnp.stack([jnp.pad(row, (0, width - len(row))) for row in rows])
