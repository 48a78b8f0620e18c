"""Users' own classes, the environment checker and the Python API."""

import re
import subprocess
import sys

import jax
import numpy as np
import pytest
from helpers import SMALL, hosted, read_metrics, run, settings_of
from my_parts import WeightedSum

from jaxlsvq import api
from jaxlsvq.errors import UserError
from jaxlsvq.runs.program import Program
from jaxlsvq.runs.recording import record
from jaxlsvq.runs.snapshot import Policy
from jaxlsvq.runs.team import Team

MEETING = "env=jaxmarl env.id=my_task:Meeting"
PARTS = (
    "algo=qmix algo.mixer=my_parts:WeightedSum algo.head=my_parts:Dueling algo.learner=my_parts:Hysteretic"
)


@pytest.mark.slow
def test_own_classes_train_sweep_resume_and_plot(tmp_path):
    words = f"{MEETING} {PARTS} algo.kwargs.bad_news=0.8 algo.mixer.kwargs.width=8 algo.width=16"
    words = *words.split(), "epsilon.steps=1e4", "sweep={lr:[3e-3,1e-2]}", "run_dir=own"
    run("train", *words, "total_steps=1e4", cwd=tmp_path)
    assert "Resuming from" in run("train", *words, "total_steps=6e4", cwd=tmp_path).stderr
    assert all(line["eval/win_rate"] > 0.9 for line in read_metrics(tmp_path / "own")[-2:])
    assert "| qmix+Hysteretic+Dueling+WeightedSum lr=0.003 |" in run("plot", "own", cwd=tmp_path).stdout
    refused = run("train", *words, "algo.kwargs.bad_news=0.5", status=1, cwd=tmp_path).stderr
    assert "algo.kwargs.bad_news (was 0.8, now 0.5)" in refused


def test_own_classes_get_their_options_and_serve_other_algorithms():
    program = Program(settings_of(PARTS, "algo.kwargs.bad_news=0.1 algo.mixer.kwargs={width:5}"))
    assert (program.learner.bad_news, program.learner.mixer.width) == (0.1, 5)
    for algo in ("dave", "facmac"):
        shapes = Program(
            settings_of(f"algo={algo} algo.mixer=my_parts:WeightedSum algo.mixer.kwargs.width=5")
        ).shapes
        assert shapes.weights.online["critic"]["mixer"]["params"]["layer0"]["bias"].shape == (1, 5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("algo.mixer=faulty:NoLastAxis", r"NoLastAxis mixes .* should give \(1, 6, 8, 1\)"),
        ("algo.mixer=faulty:Typo", r"faulty.py, line \d+: AttributeError: .*staet"),
        ("algo.head=faulty:Untrained", r"Untrained.init should return a dictionary of \['head'\]"),
        ("algo.head=faulty:OneValue", r"shape \(1, 3, 1\), and should have \(1, 3, 8\)"),
        ("algo.learner=faulty:Unreduced", r"term td has shape \(6, 8, 1\)"),
        ("algo.mixer=my_parts:Dueling", "not a subclass of jaxlsvq.mixers.mixer.Mixer"),
        ("algo.learner=os:getcwd", "not a subclass"),
        ("algo.mixer=my_parts:Missing", "could not be imported: AttributeError"),
        ("algo.mixer=my_parts.py:WeightedSum", "should name a module"),
        ("algo.mixer=my_parts:WeightedSum algo.mixer.kwargs.depth=2", "unexpected keyword argument 'depth'"),
        ("algo.kwargs.bad_news=1", "for a learner of your own"),
        ("algo.mixer.kwargs.width=1", "unknown setting algo.mixer.kwargs"),
        ("algo.learner=dave", "Choose ours with algo=NAME"),
    ],
)
def test_a_mistake_in_an_own_class_is_explained_before_a_folder_is_made(settings, message, run_dir):
    with pytest.raises(UserError, match=message):
        api.train(
            api.configure(
                *f"algo=qmix env.map=3m {SMALL} rollout.parts=1 {settings}".split(), run_dir=run_dir
            )
        )
    assert not run_dir.exists()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("short_mask", r"mask for agent_1 has shape \(2,\). Its size should be 3"),
        ("long_obs", r"observation for agent_2 has shape \(8,\). Its size should be 7"),
        ("team_reward", "gives no reward for agent_0"),
        ("reward_vector", r"reward for agent_0 has shape \(2,\)"),
        ("long_state", r"state has shape \(3,\) after `reset`, but has shape \(4,\)"),
        ("typo", r"faulty.py, line \d+: KeyError: 'agent0'"),
        ("empty_mask", "agent 1 has no legal action after"),
        ("nan_obs", "agent 2 has an observation that is not finite after step 1"),
        ("nan_reward", "reward is not finite at step 1"),
    ],
)
def test_the_checker_explains_a_faulty_task(fault, message):
    with pytest.raises(UserError, match=message):
        api.check_env("env=jaxmarl", "env.id=faulty:Spoilt", {"env.kwargs": {"fault": fault}})


def test_training_checks_an_own_task_first(run_dir):
    words = f"env=jaxmarl env.id=faulty:Spoilt env.kwargs.fault=empty_mask {SMALL}".split()
    with pytest.raises(UserError, match="no legal action"):
        api.train(api.configure(*words, run_dir=run_dir))


def test_the_checker_describes_a_sound_task():
    report = run("check", "env=jaxmarl", "env.id=toy_tasks:Counter", "env.kwargs.endings=[[4,1]]").stdout
    assert "2 agents, each with 2 discrete actions" in report
    assert "lasts 4.0 steps and returns 4. The task itself ended 100%" in report
    assert "No fault" in api.check_env(*hosted("Cue").split())


def test_python_values_give_the_command_lines_settings():
    given = {"env.map": "3m", "algo.mixer": WeightedSum, "algo.layer_norm": True, "rollout": {"window": None}}
    config = api.configure(given, algo="qmix", sweep={"lr": np.array([1e-3, 1e-5]), "algo": ("vdn", "dave")})
    words = "env.map=3m algo.mixer=my_parts:WeightedSum algo.layer_norm=true rollout.window=null"
    assert config.runs == api.configure(*words.split(), "sweep={lr:[1e-3,1e-5],algo:[vdn,dave]}").runs


@pytest.mark.parametrize(
    "settings", ["algo=lsvq_qmix env.map=3m", "algo=mappo env=predator_prey algo.standardise=true"]
)
def test_a_team_acts_as_in_evaluation(settings):
    program = Program(settings_of(settings, "algo.width=8 env.max_steps=8"))
    rng = np.random.default_rng(0)
    params = jax.tree.map(
        lambda leaf: np.float32(rng.normal(size=leaf.shape)), program.shapes.weights.average
    )
    params |= {"scales": jax.tree.map(np.abs, params["scales"])} if "scales" in params else {}
    (episode,) = record(program, Policy(params, np.zeros(1, int)), 0, range(1))
    team, memory = Team(program.learner, program.env.spec, jax.tree.map(lambda leaf: leaf[0], params)), None
    views = program.env.view(program.env.frame(episode.states))
    for row, action in enumerate(episode.action):
        chosen, memory = team.act(views.obs[row], views.legal[row], memory)
        np.testing.assert_allclose(
            chosen, action.clip(-1, 1) if program.env.spec.continuous else action, atol=1e-4
        )
    with pytest.raises(UserError, match=r"obs has shape \(3,\)"):
        team.act(np.zeros(3))


@pytest.mark.slow
def test_the_worked_example_runs_and_its_export_is_small_and_whole(tmp_path):
    import study

    folder, exported = tmp_path / "run", tmp_path / "run-policy"
    printed = subprocess.check_output([sys.executable, study.__file__, folder], text=True)
    assert re.search(r"The walkers met in cell \d", printed)
    sizes = [sum(file.stat().st_size for file in each.rglob("*")) for each in (folder, exported)]
    assert sizes[1] < sizes[0] / 5
    assert api.evaluate(exported, episodes=20).equals(api.evaluate(folder, episodes=20))
    frame = api.metrics(folder)
    assert frame["env_steps"].tolist() == [line["env_steps"] for line in read_metrics(folder)]
    assert set(frame["algo"]) == {"qmix+WeightedSum"}
    assert "already exists" in run("export", folder, exported, status=1).stderr
    with pytest.raises(UserError, match="is an export"):
        api.train(api.configure(*MEETING.split(), *SMALL.split(), run_dir=exported))
