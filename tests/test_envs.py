"""One contract for every environment, and the conventions of the JaxMARL adapter."""

import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import Rig, assert_trees_close, settings_of, toy, words

from jaxlsvq.envs import make_env
from jaxlsvq.envs.battle.maps import MAPS
from jaxlsvq.envs.jaxmarl_tasks import PARTICLE_TASKS, import_jaxmarl
from jaxlsvq.ops.choice import random_legal, uniform
from jaxlsvq.ops.sampling import scramble

GOLDEN = json.loads((Path(__file__).parent / "golden.json").read_text())
"""For each environment, its version and the sums that `fingerprint` gave under that version."""

ENVS = [
    *(f"env.map={name}" for name in MAPS),
    "env.map=corridor",
    "env.map=2s4z_vs_3s4z",
    "env=predator_prey env.predators=6",
    "env=mpe env.kwargs.action_type=Continuous",
    "env.map=3m env.engine=jaxmarl",
    *(f"env=mpe env.id={name}" for name in PARTICLE_TASKS),
    "env=jaxmarl env.id=switch_riddle",
    "env=jaxmarl env.id=hanabi",
    toy("Cue"),
    "env=matrix env.payoff=[[1,2,3],[4,5,6]]",
    "env=matrix_multistep",
]
COPIES, STEPS = 4, 12
PINNED_STEPS = {"env.map=corridor": 8, "env.map=25m": 4}
"""Their crowds magnify a difference in rounding several times a step, and processors round differently."""


def random_play(env):
    """A function from noise to the views, outcomes and still-running flags of a few steps."""

    def step(loop, noise):
        state, running = loop
        view = env.view(env.frame(state))
        action = random_legal(view.legal, uniform(noise[:, : env.spec.agents]))
        if env.spec.continuous:
            action = (
                2 * uniform(scramble(noise[:, : env.spec.agents, None], jnp.arange(env.spec.actions))) - 1
            )
        state, outcome = env.step(state, action, noise[:, env.spec.agents :])
        return (state, running & ~outcome.terminated), (view, outcome, running)

    return jax.jit(
        lambda noise: jax.lax.scan(
            step, (env.reset(noise[0, :, env.spec.agents :]), jnp.ones(COPIES, bool)), noise[1:]
        )[1]
    )


def fingerprint(view, outcome, running):
    parts = [*view[:3], outcome.reward]
    return [
        float(np.sum(part[running] * np.cos(np.arange(part[running].size)).reshape(part[running].shape)))
        for part in parts
    ]


@pytest.mark.parametrize("settings", ENVS)
def test_contract(settings):
    env = make_env(settings_of(settings).env)
    spec, play = env.spec, random_play(env)
    noise = words(0, STEPS + 1, COPIES, spec.agents + spec.noise_size)
    view, outcome, running = played = jax.device_get(play(noise))

    assert [(part.shape[2:], part.dtype) for part in jax.tree.leaves((view, outcome))] == [
        ((spec.agents, spec.obs_size), np.float32),
        ((spec.agents, spec.actions), bool),
        ((spec.state_size,), np.float32),
        ((spec.agents,), bool),
        ((), np.float32),
        ((), bool),
        ((), bool),
    ]
    assert all(np.isfinite(part[running]).all() for part in (view.obs, view.state, outcome.reward))
    assert view.legal[running].any(axis=-1).all()
    assert view.alive[0].all()
    assert not (outcome.won & ~outcome.terminated).any()
    assert spec.has_wins or not outcome.won.any()

    # A copy depends on its own noise and on nothing else.
    reordered = jax.device_get(play(noise[:, ::-1]))
    assert_trees_close(jax.tree.map(lambda leaf: leaf[:, ::-1], reordered), played, atol=1e-4)
    assert any((part[:, 0] != part[:, 1:].swapaxes(0, 1)).any() for part in (view.obs, outcome.reward))

    if settings.startswith("env.map"):
        assert abs(view.state).max() <= 1.1
    pinned = jax.tree.map(lambda leaf: leaf[: PINNED_STEPS.get(settings, STEPS)], played)
    sums = pytest.approx(fingerprint(*pinned), abs=0.02)
    assert {"version": spec.version, "sums": sums} == GOLDEN[settings]


@pytest.mark.parametrize(
    ("settings", "length"),
    [("env=mpe", 26), ("env=mpe env.max_steps=7", 7), ("env=mpe env.max_steps=40", 40)],
)
def test_particle_episodes_have_the_set_length_and_bootstrap(settings, length):
    _, batch, stats = Rig("algo=vdn", settings).gather(45, count=2, whole=True)
    assert batch.valid.sum(axis=0).tolist() == [length] * 2
    assert batch.discount[batch.valid].all()
    assert "train/win_rate" not in stats


@pytest.mark.parametrize("engine", ["native", "jaxmarl"])
def test_battles_stop_at_the_set_length_without_bootstrapping(engine):
    batch = Rig(f"algo=vdn env.map=3m env.max_steps=3 env.engine={engine}").gather(5, count=2, whole=True)[1]
    assert (batch.valid[:, 0].tolist(), batch.discount[:3, 0].tolist()) == (
        [True] * 3 + [False] * 2,
        [1, 1, 0],
    )


def test_the_team_reward_is_the_agents_mean_and_the_state_their_observations():
    env, task = make_env(settings_of("env=mpe").env), import_jaxmarl().make("MPE_simple_spread_v3")
    noise = jnp.asarray(words(0, 1, 2))
    state, outcome = jax.jit(lambda: env.step(env.reset(noise), jnp.array([[1, 2, 3]]), noise))()
    obs, _, rewards, _, _ = task.step_env(
        noise[0], task.reset(noise[0])[1], dict(zip(task.agents, jnp.arange(1, 4), strict=True))
    )
    assert outcome.reward[0] == pytest.approx(np.mean(list(rewards.values())), rel=1e-5)
    np.testing.assert_allclose(
        state.view.state[0], np.concatenate([obs[agent] for agent in task.agents]), atol=1e-5
    )


def test_unequal_agents_are_padded_and_their_spare_actions_masked():
    env = make_env(settings_of(toy("Cue")).env)
    view = env.view(env.frame(env.reset(jnp.asarray(words(0, 1, 2)))))
    assert view.legal[0].tolist() == [[True, True, False], [True, True, True]]
    assert view.obs[0, :, 2].tolist() == [0, 1]


def test_the_final_observation_state_and_mask_are_kept():
    batch = Rig("algo=vdn", toy("Counter"), "env.max_steps=5").gather(7, count=1)[1]
    assert batch.seen.obs[:, 0, 0, 0].tolist() == [0, 1, 2, 3, 4, 5, 0, 1]
    assert batch.seen.state[5, 0].tolist() == [50]
    assert np.flatnonzero(~batch.seen.legal[:, 0, 0, 0]).tolist() == [5]
    assert np.flatnonzero(batch.first).tolist() == [0, 6]
    assert np.flatnonzero(~batch.valid).tolist() == [5]
