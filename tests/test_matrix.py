"""The matrix games' rules, and what a run on one prints."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import Rig, read_metrics, run, settings_of

from jaxlsvq.envs import make_env


def play(env, actions):
    """The return and the length of each plan of joint actions [steps, B, 2], and the states on the way."""
    noise = jnp.zeros((actions.shape[1], 0), jnp.uint32)

    def step(loop, action):
        state, running = loop
        after, outcome = env.step(state, action, noise)
        return (after, running & ~outcome.terminated), (
            running * outcome.reward,
            running,
            env.view(state).state,
        )

    (_, running), (rewards, live, states) = jax.lax.scan(
        step, (env.reset(noise), jnp.ones(len(noise), bool)), actions
    )
    assert not running.any()
    return rewards.sum(axis=0), live.sum(axis=0), states


@pytest.mark.parametrize(
    ("settings", "table"),
    [
        ("", [[8, -12, -12], [-12, 0, 0], [-12, 0, 0]]),
        ("env.game=i env.k=7.5", [[8, -12, -12], [-12, 7.5, 0], [-12, 0, 7.5]]),
        ("env.game=II env.k=25", [[-25, 0, 10], [0, 2, 0], [8, 0, -25]]),
        ("env.payoff=[[1,-2,3e2],[4,0.5,6]]", [[1, -2, 300], [4, 0.5, 6]]),
        ("env.payoff=[[1],[2]]", [[1], [2]]),
        ("env.payoff=[[7]]", [[7]]),
    ],
)
def test_tables(settings, table):
    env, shape = make_env(settings_of("env=matrix", settings).env), np.shape(table)
    earned, _, _ = play(env, np.indices(shape).reshape(2, -1).T[None])
    assert earned.reshape(shape).tolist() == env.first_step_values(0.5).tolist() == table
    assert env.view(jnp.int32([0])).legal[0].sum(axis=-1).tolist() == list(shape)


def test_the_multistep_game():
    env = make_env(settings_of("env=matrix_multistep").env)
    left, right, astray = (0, 0), (1, 1), (0, 1)
    plans = [
        ([left] * 9 + [right], 13, 10),
        ([left] * 10, 10, 10),
        ([left] * 9 + [astray], 10, 10),
        ([right] * 10, 10, 10),
        ([right] * 9 + [left], 9, 10),
        ([left] * 4 + [right] * 6, 4, 5),
        ([right] + [left] * 9, 1, 2),
        ([astray] * 10, 0, 1),
    ]
    earned, length, states = play(env, np.array([plan for plan, _, _ in plans]).swapaxes(0, 1))
    assert list(zip(earned.tolist(), length.tolist(), strict=True)) == [plan[1:] for plan in plans]
    assert [np.flatnonzero(states[t, plan]).tolist() for t, plan in itertools.product((0, 5), (0, 3))] == [
        [0, 11],
        [0, 11],
        [5, 11],
        [5, 14],
    ]
    assert env.first_step_values(1).tolist() == [[13, 0], [0, 10]]


@pytest.mark.parametrize(("preset", "learnt_from"), [("fast", {-1, 1}), ("paper", {100, 300})])
def test_only_learners_see_a_standardised_table(preset, learnt_from):
    rig = Rig(f"algo=vdn env=matrix env.payoff=[[100,300]] preset={preset}")
    actors, batch, _ = rig.gather(1, count=16, whole=True)
    assert set(batch.reward[0]) == learnt_from
    assert set(actors.earned) == {100, 300}


def test_dave_solves_a_game_that_is_not_monotonic_and_prints_its_values(run_dir):
    job = "train", "algo=dave", "env=matrix", "env.payoff=[[80,-120,-120],[-120,60,0]]", f"run_dir={run_dir}"
    printed = run(*job).stdout
    assert read_metrics(run_dir)[-1]["eval/return"] == 80
    titles, *rows = (line.split("|") for line in printed.splitlines()[-3:])
    assert [title.strip() for title in titles] == ["true", "learnt Q_tot"]
    true, learnt = np.float32([[cells.split() for cells in row] for row in rows]).swapaxes(0, 1)
    assert true.tolist() == [[80, -120, -120], [-120, 60, 0]]
    assert learnt[0, 0] == pytest.approx(80, abs=2)
    assert learnt.argmax() == 0
    assert run(*job).stdout == printed, "a finished run prints the same again"
