"""Each simulator's file, through real workers, against its conventions or the library used directly."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import STAND_INS, hosted

from jaxlsvq.errors import UserError
from jaxlsvq.host.mamujoco import split_body


def python_for(package):
    """The interpreter that has a simulator which no extra installs."""
    python = os.environ.get(f"{package.upper()}_PYTHON")
    if not (python or importlib.util.find_spec(package)):
        pytest.skip(f"{package} is not installed, and {package.upper()}_PYTHON is not set")
    return f"env.python={python or sys.executable}"


def test_unequal_agents_masks_and_leaving(lanes):
    task = lanes(hosted("Uneven"))
    start, first, _, last = task.reset(1), *(task.step([1, 2]) for _ in range(3))
    assert start["obs"].tolist() == [[1, 0, 0], [0, 0, 1]]
    assert start["legal"].astype(int).tolist() == [[0, 1, 0], [1, 0, 1]]
    assert (first["reward"], first["alive"].tolist(), first["terminated"]) == (4, [True, False], False)
    assert (first["obs"][1].tolist(), first["legal"][1].tolist()) == ([0, 0, 0], [True, False, False])
    assert (last["reward"], last["terminated"], last["truncated"]) == (1, False, True)
    assert (last["obs"][0, 0], last["state"].tolist(), last["alive"].tolist()) == (4, [30], [True, False])
    assert not task.env.has_wins


def test_continuous_actions_are_stretched_to_their_bounds(lanes):
    task = lanes(hosted("Echo"))
    assert task.reset(1)["legal"].tolist() == [[True, False], [True, True]]
    moment = task.step([[0.5, 1], [-1, 1]])
    assert moment["obs"].tolist() == [[3.5, 0], [-8, 0]]
    assert moment["state"].tolist() == [3.5, 0, -8, 0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (hosted("Mixed"), r"one Discrete action.*a has MultiDiscrete"),
        (hosted("Nothing"), "env.id=host_tasks:Nothing could not be imported"),
        (hosted("Counter", "colour=red"), "unexpected keyword argument 'colour'"),
        ("env=pettingzoo env.id=builtins:dict", "a dict, not a ParallelEnv"),
        ("env=pettingzoo env.id=simple_spread", "should be MODULE:FACTORY"),
        ("env=pettingzoo", "env.id needs a value"),
        ("env=grf env.scenario=3_vs_1", "Did you mean 3_vs_1_with_keeper"),
        ("env=smac env.map=mine.yaml", "unknown env.map"),
        ("env=mamujoco env.python=/no/python", "env.python=/no/python is not a program"),
        ("env=mamujoco num_seeds=65 rollout.envs=64", "at most 4096 simulators"),
    ],
)
def test_bad_settings(lanes, settings, message):
    with pytest.raises(UserError, match=message):
        lanes(settings)


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    """An interpreter that has NumPy and nothing else."""
    folder = tmp_path_factory.mktemp("bare")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    for part in Path(np.__file__).parent.parent.glob("numpy*"):
        (next(folder.glob("lib/*/site-packages")) / part.name).symlink_to(part)
    return f"env.python={folder / 'bin/python'}"


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("grf", "pip install --no-build-isolation gfootball"),
        ("mamujoco", "pip install gymnasium-robotics"),
        ("pettingzoo env.id=a:b", "pip install pettingzoo"),
        ("smac", r"oxwhirl/smac\.git\nPyPI's smac is another project"),
        ("smacv2", "oxwhirl/smacv2"),
        ("smaclite", "uoe-agents/smaclite"),
    ],
)
def test_a_missing_simulator_gets_its_install_command(lanes, bare_python, name, command):
    with pytest.raises(UserError, match=f"No module named.*{command}"):
        lanes(f"env={name} {bare_python}")


def test_starcrafts_wins_deaths_and_time_outs(lanes, bare_python, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", STAND_INS)
    task = lanes(f"env=smac env.max_steps=4 {bare_python}")
    *_, won = task.reset(1), *map(task.step, ([1, 2], [1, 1], [6, 6]))
    assert (won["reward"], won["won"], won["terminated"], won["truncated"]) == (2, True, True, False)
    *_, death, cut = task.reset(2), *map(task.step, ([1, 2], [1, 1], [6, 1], [1, 0]))
    assert death["alive"].tolist() == [True, False]
    assert (cut["won"], cut["terminated"], cut["truncated"]) == (False, False, True)
    assert task.reset(3)["sound"]
    assert task.env.pool.failures == 0


def test_a_lost_connection_is_no_defeat(lanes, monkeypatch, caplog):
    monkeypatch.setenv("PYTHONPATH", STAND_INS)
    task = lanes("env=smac env.kwargs.crash_one_in=1")
    _, moment = task.reset(1), task.step([1, 1])
    assert (moment["sound"], moment["terminated"]) == (False, False)
    assert "the connection to StarCraft II was lost" in caplog.text


def test_a_seed_sets_smacv2s_teams_and_places(lanes, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", STAND_INS)
    one, same, other = (lanes("env=smacv2").reset(seed)["obs"] for seed in (1, 1, 2))
    assert (one == same).all()
    assert (one != other).all()


@pytest.mark.parametrize(
    ("package", "settings", "sizes"),
    [
        ("smac", "env.map=3s_vs_5z", (3, 11, 48, 68, 250)),
        ("smac", "env.map=5m_vs_6m", (5, 12, 55, 98, 70)),
        ("smac", "env.map=3s5z_vs_3s6z", (8, 15, 136, 230, 170)),
        ("smac", "env.map=MMM2", (10, 18, 176, 322, 180)),
        ("smac", "env.map=corridor", (6, 30, 156, 282, 400)),
        ("smac", "env.map=27m_vs_30m", (27, 36, 285, 1170, 180)),
        ("smacv2", "env.scenario=protoss_5_vs_5", (5, 11, 92, 130, 200)),
        ("smacv2", "env.scenario=terran_10_vs_11", (10, 17, 170, 306, 200)),
        ("smacv2", "env.scenario=zerg_20_vs_23", (20, 29, 346, 858, 200)),
        ("smaclite", "env.map=mmm2", (10, 18, 176, 322, 150)),
        ("smaclite", "env.map=corridor", (6, 30, 156, 282, 150)),
    ],
)
def test_sizes_of_the_real_classes(lanes, package, settings, sizes):
    assert lanes(f"env={package} {settings} {python_for(package)}").env.pool.task[:5] == sizes


def test_a_seed_repeats_a_smaclite_battle(lanes):
    task = lanes(f"env=smaclite {python_for('smaclite')}")
    one, _, same = (task.random_episode(seed) for seed in (1, 2, 1))
    assert one.tobytes() == same.tobytes()
    assert one[-1]["terminated"]
    assert not one[-1]["alive"].any()


@pytest.mark.parametrize(("name", "agents"), [("Hopper", 3), ("HalfCheetah", 6), ("Humanoid", 17)])
def test_mujoco_is_the_librarys_task(lanes, name, agents):
    task, library = lanes(f"env=mamujoco env.task={name} env.max_steps=4"), split_body(name, 1, 4)
    assert (task.env.spec.agents, task.env.spec.actions) == (agents, 31)
    task.reset(7), library.reset(seed=7)
    torques = np.linspace(-1, 1, 31)[:, None] * library.action_space("agent_0").high
    for levels in [0] * agents, [30] * agents, *np.random.default_rng(0).integers(31, size=(2, agents)):
        moment = task.step(levels)
        obs, rewards, *_ = library.step(dict(zip(library.possible_agents, torques[levels], strict=True)))
        np.testing.assert_allclose(moment["state"], library.state(), rtol=1e-4, atol=1e-4)
        for ours, theirs in zip(moment["obs"], obs.values(), strict=True):
            np.testing.assert_allclose(
                ours, np.pad(theirs, (0, len(ours) - len(theirs))), rtol=1e-4, atol=1e-4
            )
        assert moment["reward"] == pytest.approx(rewards["agent_0"], rel=1e-4)
    assert (moment["terminated"], moment["truncated"]) == (False, True)


def test_actor_critics_get_continuous_torques_and_a_hopper_that_falls_is_done(lanes):
    task = lanes("env=mamujoco algo=facmac")
    assert (task.env.spec.continuous, task.env.spec.actions) == (True, 1)
    task.reset(0)
    assert any(task.step([[1], [-1], [1]])["terminated"] for _ in range(50))


RIGHT, TOP, BOTTOM, LEFT, SHOT = 5, 3, 7, 1, 12


@pytest.mark.parametrize(
    ("scenario", "agents", "size", "ball"),
    [
        ("3_vs_1_with_keeper", 3, 26, 0.62),
        ("pass_and_shoot_with_keeper", 2, 22, 0.7),
        ("corner", 4, 34, 0.99),
    ],
)
def test_footballs_observations_reward_and_seeds(lanes, scenario, agents, size, ball):
    task = lanes(f"env=grf env.scenario=academy_{scenario} env.max_steps=30 {python_for('gfootball')}")
    one, other, same = (task.random_episode(seed) for seed in (1, 2, 1))
    assert one.tobytes() == same.tobytes() != other.tobytes()
    obs, state = one["obs"], one["state"]
    assert (obs.shape[1:], state.shape[1:]) == ((agents, size), (size,))
    assert state[0, -6] == pytest.approx(ball, abs=0.03)
    own = state[:, : 2 * agents].reshape(-1, agents, 2)
    np.testing.assert_allclose(obs[:, :, :2], own)
    np.testing.assert_allclose(obs[:, 1, 2:4], own[:, 0] - own[:, 1], atol=1e-6)
    np.testing.assert_allclose(obs[:, :, -6:-4], state[:, None, -6:-4] - own, atol=1e-6)
    distance = np.hypot(1 - state[:, -6], state[:, -5])
    np.testing.assert_allclose(one["reward"][1:-1], -10 * np.diff(distance)[:-1], atol=1e-5)


@pytest.mark.parametrize(("players", "obeys"), [("controlled", True), ("last", False)])
def test_an_agent_moves_the_player_that_it_observes(lanes, players, obeys):
    task = lanes(f"env=grf env.scenario=corner env.players={players} {python_for('gfootball')}")
    task.reset(1)
    *_, moment = (task.step([0, TOP, BOTTOM, TOP]) for _ in range(12))
    _, sideways = moment["state"][8:16].reshape(4, 2).T
    assert (sideways[1:] * [-1, 1, -1] > 0.003).all() == obeys


def test_a_goal_wins_and_a_retreat_ends_the_episode(lanes):
    task = lanes(f"env=grf {python_for('gfootball')}")

    def ending(seed, plan):
        task.reset(seed)
        return next(moment for moment in map(task.step, plan) if moment["terminated"])

    retreat = ending(0, [[LEFT] * 3] * 149)
    assert min(retreat["state"][[0, 2, 4, -6]]) < 0
    assert not retreat["won"]
    attempts = (
        ending(seed, [[BOTTOM] * 3] * 2 + [[RIGHT] * 3] * 8 + [[SHOT] * 3] * 139) for seed in range(60)
    )
    assert next(moment for moment in attempts if moment["won"])["reward"] == 10


@pytest.mark.slow
def test_workers_run_on_an_old_python_with_an_old_numpy(lanes, tmp_path):
    uv, python = [sys.executable, "-m", "uv", "--quiet"], shutil.which("python3.9")
    assert python, "this needs python3.9 on PATH"
    subprocess.run([*uv, "venv", "--python", python, tmp_path], check=True)
    subprocess.run([*uv, "pip", "install", "--python", tmp_path, "numpy==1.21.6", "pettingzoo"], check=True)
    task = lanes(f"{hosted('Counter')} env.python={tmp_path / 'bin/python'}")
    assert task.random_episode(1)["reward"].sum() == 4
