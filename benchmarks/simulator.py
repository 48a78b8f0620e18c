"""Steps/s under random play, with observations, masks, states and resets: our simulator against SMAX."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from benchmarks.common import parser, record
from jaxlsvq.envs.battle.env import BattleEnv
from jaxlsvq.envs.battle.maps import MAPS
from jaxlsvq.envs.jaxmarl_tasks import import_jaxmarl
from jaxlsvq.ops.choice import random_legal
from jaxlsvq.ops.trees import select
from jaxlsvq.types import Tree

ENVS, STEPS, REPEATS = 64, 128, 5
OPTIONS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
"""Given to both sides."""


def random_actions(key: Array, legal: Array) -> Array:
    return random_legal(legal, jax.random.uniform(key, legal.shape[:-1]))


def ours(map_name: str) -> Callable[[Array], Tree]:
    env = BattleEnv(MAPS[map_name])

    def noise(key: Array) -> Array:
        return jax.random.bits(key, (ENVS, env.spec.noise_size))

    def step(loop: Tree, key: Array) -> tuple[Tree, Array]:
        state, view, length = loop
        action_key, step_key, reset_key = jax.random.split(key, 3)
        state, outcome = env.step(state, random_actions(action_key, view.legal), noise(step_key))
        over = outcome.terminated | (length + 1 == env.spec.max_steps)
        state = select(over, env.reset(noise(reset_key)), state)
        return (state, env.view(env.frame(state)), jnp.where(over, 0, length + 1)), outcome.reward

    def play(key: Array) -> Tree:
        state = env.reset(noise(key))
        return _all_steps(step, (state, env.view(env.frame(state)), jnp.zeros(ENVS, int)), key)

    return play


def theirs(map_name: str) -> Callable[[Array], Tree]:
    smax = import_jaxmarl().environments.smax
    env = smax.HeuristicEnemySMAX(scenario=smax.map_name_to_scenario(map_name))

    def step(loop: Tree, key: Array) -> tuple[Tree, Array]:
        action_key, step_key = jax.random.split(key)
        masks = jax.vmap(env.get_avail_actions)(loop[1])
        actions = random_actions(action_key, jnp.stack([masks[agent] for agent in env.agents]) > 0)
        by_agent = dict(zip(env.agents, actions, strict=True))
        obs, state, rewards, _, _ = jax.vmap(env.step)(jax.random.split(step_key, ENVS), loop[1], by_agent)
        return (obs, state), rewards[env.agents[0]]

    return lambda key: _all_steps(step, jax.vmap(env.reset)(jax.random.split(key, ENVS)), key)


def _all_steps(step: Callable, start: Tree, key: Array) -> Tree:
    """The observations are carried by the loop and returned, so every step has to write them."""
    return lax.scan(step, start, jax.random.split(key, STEPS))


def compare(map_name: str) -> dict[str, Any]:
    key = jax.random.key(0)
    programs = {"jaxlsvq": ours(map_name), "smax": theirs(map_name)}
    compiled = {side: jax.jit(play).lower(key).compile(OPTIONS) for side, play in programs.items()}
    rates: dict[str, list[int]] = {side: [] for side in programs}
    for repeat in range(REPEATS + 1):
        for side, play in compiled.items():
            began = time.perf_counter()
            jax.block_until_ready(play(jax.random.key(repeat)))
            rates[side].append(round(ENVS * STEPS / (time.perf_counter() - began)))
    warm = {side: each[1:] for side, each in rates.items()}
    return {"steps_per_s": warm, "ratio": median(warm["jaxlsvq"]) / median(warm["smax"])}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--maps", nargs="+", default=["5m_vs_6m", "10m_vs_11m", "27m_vs_30m"])
    record("simulator", {name: compare(name) for name in arguments.parse_args().maps})


if __name__ == "__main__":
    main()
