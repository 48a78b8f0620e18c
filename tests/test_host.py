"""Training through the host adapter, and what happens when its workers fail."""

import json
import os
import random
import signal
import subprocess
import time
from contextlib import closing, suppress

import jax
import numpy as np
import psutil
import pytest
from helpers import SMALL, STAND_INS, assert_trees_close, command, hosted, program_of, read_metrics, run

from jaxlsvq.errors import SimulatorError
from jaxlsvq.runs.means import evaluation_metrics, training_metrics

FOREVER = 10**6
VDN = f"algo=vdn {SMALL}"


def trained(program, steps):
    return jax.device_get(program.chunk(program.init(), steps, FOREVER))


def marked(mark):
    """The live processes that inherited this mark."""
    found = psutil.process_iter(["environ"])
    return [process for process in found if (process.info["environ"] or {}).get("TEST_MARK") == mark]


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def mark(tmp_path, monkeypatch):
    """No process that the test starts may be left."""
    monkeypatch.setenv("TEST_MARK", str(tmp_path))
    yield str(tmp_path)
    eventually(lambda: not marked(str(tmp_path)))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise", r"ZeroDivisionError: division by zero \(.*host_tasks.py, line \d+\)"),
        ("exit", "ended with status 3"),
        ("die", r"ended by a signal \(Killed\)"),
        ("hang", "no answer for 1 s"),
        ("spoil", "its obs is not a finite number"),
        ("shape", "cannot reshape array of size 1"),
    ],
)
def test_only_failures_in_a_row_stop_the_pool(mark, lanes, fault, message):
    task = lanes(hosted("Counter", f"fault={fault} one_in=2"), "env.timeout_s=1 env.max_failures=2")
    sound, faulty = 2, 4
    assert task.random_episode(faulty)["sound"].tolist() == [True, True, False]
    assert task.random_episode(sound)["sound"].all()
    task.random_episode(faulty)
    task.env.check()
    task.random_episode(faulty)
    with pytest.raises(SimulatorError, match=f"2 time.s. in a row.*{message}"):
        task.env.check()


def test_a_failed_reset_is_tried_again(lanes):
    task = lanes(hosted("Counter", "fault=raise at=0"), "env.max_failures=3")
    assert not task.reset(1)["sound"]
    assert task.env.pool.failures == 3


@pytest.mark.slow
def test_members_share_one_call_and_depend_on_neither_each_other_nor_the_workers(monkeypatch):
    job = VDN, hosted("Counter", "short=2 long=9 max_cycles=7"), "eval.episodes=500"
    together, alone = (
        program_of(*job, "seed=2 num_seeds=2 env.workers=3"),
        program_of(*job, "seed=3 env.workers=1"),
    )
    calls, pool = [], together.env.pool
    monkeypatch.setattr(pool, "run", lambda orders, run=pool.run: calls.append(orders.copy()) or run(orders))
    with closing(together.env), closing(alone.env):
        # An evaluation comes between rollouts, and then one member waits for the other to catch up.
        state = together.chunk(together.init(), 300, FOREVER)
        scores = together.evaluate(state.weights.average, np.int32([0, 0]))
        steps = np.array(state.env_steps)
        state = together.chunk(together.chunk(state, steps.max(), FOREVER), 680, FOREVER)
        lone = trained(alone, 680)
    assert {len(orders) for orders in calls} == {16}
    busy = [orders["kind"].reshape(2, 8).any(axis=1) for orders in calls if orders["slot"][0] == 0]
    assert any(first != second for first, second in busy)
    seeds = np.concatenate([orders["seed"][orders["kind"] == 2] for orders in calls])
    assert len(set(seeds)) == len(seeds)
    ours, theirs = (jax.tree.map(lambda leaf: leaf[-1], each.ring) for each in (jax.device_get(state), lone))
    assert_trees_close((ours.seen, ours.valid, ours.discount), (theirs.seen, theirs.valid, theirs.discount))

    # Short episodes count no more than long ones, which the task's own limit cuts off and which bootstrap.
    assert scores.length.shape == (2, 500)
    assert np.mean(scores.length == 2) == pytest.approx(0.5, abs=0.05)
    assert set(scores.length.flat) == {2, 7}
    left = ours.seen.obs[:, :, :-1, 0, 0]
    assert set(left[ours.valid & (ours.discount == 0)]) == {1}
    assert (ours.valid & (left == 6) & (ours.seen.obs[:, :, 1:, 0, 0] == 7)).any()


@pytest.mark.parametrize("window", ["6", "null"])
def test_a_broken_episode_is_counted_and_is_neither_a_loss_nor_an_ending(mark, window):
    task = hosted("Counter", "fault=raise one_in=12 max_cycles=5")
    program = program_of(VDN, task, f"rollout.window={window} env.workers=4 eval.episodes=24")
    with closing(program.env):
        state = trained(program, 250)
        scores = program.evaluate(
            program.place(state.weights.average, program.shapes.weights.average), np.int32([0])
        )
    training, greedy = training_metrics(state.tally, 0, True), evaluation_metrics(scores, 0, True)
    assert training["train/broken_episodes"] >= 1
    assert greedy["broken_episodes"] >= 1
    assert training["train/return"] == training["train/episode_length"] == greedy["return"] == 4
    ring, count = state.ring, state.ring.seen.obs[..., 0, 0]
    assert (np.diff(count)[ring.valid & (ring.discount == 1)] == 1).all()
    assert ((ring.discount == 0) == (count[..., :-1] == 3))[ring.valid].all()
    assert state.weights.finite.all()


@pytest.mark.slow
def test_a_run_learns_while_its_workers_are_killed(mark, run_dir):
    job = f"{VDN} {hosted('Cue')} lr=1e-2 epsilon.steps=5e3 total_steps=1e5 eval.episodes=64 env.workers=2"
    trainer = psutil.Popen(command("train", *job.split(), "log.every=1000", f"run_dir={run_dir}"))
    rng = random.Random(0)
    while trainer.poll() is None:
        time.sleep(3)
        with suppress(psutil.Error, IndexError):
            rng.choice([child for child in trainer.children() if child.name() != "sh"]).kill()
    lines = read_metrics(run_dir)
    assert (trainer.returncode, lines[-1]["eval/win_rate"]) == (0, 1)
    assert sum(line["train/broken_episodes"] for line in lines) > 0


@pytest.mark.slow
def test_nothing_outlives_a_killed_trainer(mark, run_dir):
    job = f"{VDN} {hosted('Counter', 'fault=hang')} run_dir={run_dir}"
    with subprocess.Popen(command("train", *job.split())) as trainer:
        eventually(
            lambda: any(process.info["environ"] and process.name() == "sleep" for process in marked(mark))
        )
        trainer.send_signal(signal.SIGKILL)
    eventually(lambda: not marked(mark))


@pytest.mark.slow
def test_repeated_failures_leave_a_checkpoint_that_resumes(mark, run_dir, tmp_path):
    armed = tmp_path / "armed"
    task = hosted("Counter", f"fault=raise armed='{armed}'")
    job = *f"{VDN} {task} log.every=200 env.max_failures=2".split(), f"run_dir={run_dir}"
    with subprocess.Popen(command("train", *job), stderr=subprocess.PIPE, text=True) as trainer:
        eventually(
            lambda: (run_dir / "metrics.jsonl").exists() and (run_dir / "metrics.jsonl").stat().st_size
        )
        armed.touch()
        said = trainer.communicate()[1]
    assert trainer.returncode == 1
    assert "Traceback" not in said
    assert "in a row (env.max_failures), last because ZeroDivisionError" in said

    armed.unlink()
    (checkpoint,) = (run_dir / "checkpoints").iterdir()
    steps, before = int(checkpoint.name), read_metrics(run_dir)
    assert (
        f"Resuming from {steps:,}" in run("train", *job, f"total_steps={steps + 600}", "env.workers=1").stderr
    )
    after = read_metrics(run_dir)
    assert after[: len(before)] == before
    assert after[-1]["train/updates"] > before[-1]["train/updates"]
    assert (after[-1]["train/broken_episodes"], after[-1]["eval/return"]) == (0, 4)
    assert json.loads(run("evaluate", run_dir, "--json").stdout)["return"] == 4


@pytest.mark.slow
def test_starcrafts_stand_in_survives_training_evaluation_and_a_resume(mark, run_dir, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", STAND_INS, prepend=os.pathsep)
    settings = f"env=smac {VDN} lr=1e-2 epsilon.steps=1e3 eval.every=500 env.max_failures=1"
    job = *settings.split(), f"run_dir={run_dir}"
    with subprocess.Popen(command("train", *job), start_new_session=True) as trainer:
        eventually(
            lambda: (run_dir / "metrics.jsonl").exists() and (run_dir / "metrics.jsonl").stat().st_size
        )
        os.killpg(trainer.pid, signal.SIGINT)  # As Ctrl-C does.
    assert trainer.returncode == 130
    run("train", *job, f"total_steps={read_metrics(run_dir)[-1]['env_steps'] + 4000}")
    lines = read_metrics(run_dir)
    assert lines[-1]["eval/win_rate"] == 1
    assert not any(line["train/broken_episodes"] for line in lines)


@pytest.mark.slow
def test_dave_trains_on_the_real_hopper():
    program = program_of("algo=dave env=mamujoco algo.samples=4", SMALL)
    with closing(program.env):
        state = trained(program, 500)
        scores = program.evaluate(
            program.place(state.weights.average, program.shapes.weights.average), np.int32([0])
        )
    assert state.weights.finite.all()
    assert (scores.earned > 0).all()
    assert not program.env.has_wins
