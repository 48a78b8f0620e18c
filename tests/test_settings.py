"""Settings as people type them, and refusals that name the cause."""

import pytest
from helpers import ALGOS, settings_of

from jaxlsvq.config_files import choices
from jaxlsvq.envs import make_env
from jaxlsvq.errors import UserError
from jaxlsvq.runs.compose import compose_settings
from jaxlsvq.settings import flatten


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("total_steps=1e7", "total_steps=10000000"),
        ("total_steps=10_000_000", "total_steps=10000000"),
        ("total_steps=2.5E6", "total_steps=2500000"),
        ("algo=QMIX env=SMAX env.map=mmm2 preset=Paper", "algo=qmix env.map=MMM2 preset=paper"),
        ("env.engine=JaxMARL wandb.mode=Offline", "env.engine=jaxmarl wandb.mode=offline"),
        ("env=mpe env.id=Simple_Spread", "env=mpe"),
        ("lr=1 +lr=3e-4 algo=vdn algo=iql", "lr=0.0003 algo=iql"),
        ("+experiment=same_work experiment=smax_mmm2", "+experiment=smax_mmm2"),
        ("eval={every:5,episodes:3}", "eval.every=5 eval.episodes=3"),
    ],
)
def test_equivalent_spellings(typed, clean):
    assert settings_of(typed) == settings_of(clean)


def test_a_script_saved_with_crlf():
    assert compose_settings(["algo=vdn", "run_dir=runs/a\r", "\r"]) == settings_of("algo=vdn run_dir=runs/a")


@pytest.mark.parametrize("text", ["my runs/a,b", "lr=1 (é)", "${oc.env:HOME}", "007", "1e3", "???"])
def test_paths_stay_text(text):
    assert compose_settings([f"run_dir={text}"]).run_dir == text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("+algo.lrr=1", r"unknown setting algo\.lrr\. Did you mean lr\?"),
        ("total_step=5", "Did you mean total_steps"),
        ("gamma=0.9", r"Did you mean algo\.gamma"),
        ("eval={evry:5}", r"unknown setting eval\.evry\. Did you mean eval\.every"),
        ("algo=qmix algo.head.codes=4", r"unknown setting algo\.head\.codes"),
        ("env=mpe env.map=3m", r"unknown setting env\.map"),
        ("env.kwargs.walls=1", r"unknown setting env\.kwargs"),
        ("env=mpe env.kwargs.local_ration=1", r"env\.kwargs\.local_ration\. Did you mean local_ratio"),
        ("algo=qmx", "unknown algo 'qmx'. Did you mean qmix"),
        ("+experiment=smax_mm2", "Did you mean smax_mmm2"),
        ("env.map=2s3x", "Did you mean 2s3z"),
        ("env=mpe env.id=simple_tag", r"unknown env\.id 'simple_tag'"),
        ("env=jaxmarl", r"env\.id needs a value"),
        ("env=jaxmarl env.id=hanabbi", "Did you mean hanabi"),
        ("env=jaxmarl env.id=no_such_module:Env", "No module named 'no_such_module'"),
        ("env=jaxmarl env.id=toy_tasks:Cue env.kwargs.size=3", "unexpected keyword argument 'size'"),
        ("env=jaxmarl env.id=builtins:print", "not a MultiAgentEnv class"),
        ("env.map=MMM2 env.engine=jaxmarl", "cannot run MMM2"),
        ("env.engine=jaxmral", r"env\.engine 'jaxmral'\. Did you mean jaxmarl"),
        ("env=mpe env.kwargs.action_type=Continuous", "need one discrete action"),
        ("lr=-1", "lr=-1: should be greater than 0"),
        ("lr=nan", "lr=nan: should be a finite number"),
        ("lr=true", "should be a number"),
        ("algo.gamma=1.5", r"algo\.gamma=1\.5"),
        ("algo.head.codes=0", r"algo\.head\.codes=0"),
        ("total_steps=0", "total_steps=0"),
        ("total_steps=1.5", "total_steps=1.5"),
        ("total_steps=10M", "total_steps=10M: should be a number such as"),
        ("total_steps=1,000,000", "lists several values"),
        ("total_steps=1e10", "less than or equal to 2000000000"),
        ("seed=4294967295 num_seeds=2", "num_seeds"),
        ("rollout.envs=7", r"multiple of rollout\.parts=2"),
        ("replay.sequences=16", r"replay\.sequences=16 must be at least"),
        ("lr=[1", "could not be read"),
        ("lr", "NAME=VALUE"),
        ("lr=", "has no value"),
        ("algo.name=vdn", "Choose with algo=NAME"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(UserError, match=message):
        make_env(settings_of(settings).env)


def test_the_papers_preset_is_its_table_2_even_for_the_main_job():
    flat = flatten(settings_of("+experiment=smax_mmm2 preset=paper").model_dump())
    table = {
        "update.optimiser": "rmsprop",
        "lr": 0.0005,
        "update.target_every": 200,
        "replay.batch": 32,
        "replay.sequences": 5000,
        "algo.gamma": 0.99,
        "epsilon.start": 1,
        "epsilon.end": 0.05,
        "epsilon.steps": 50_000,
        "algo.head.codes": 8,
        "algo.head.code_width": 32,
        "algo.head.beta": 0.4,
    }
    pymarl = {
        "rollout.envs": 1,
        "rollout.window": None,
        "update.per_rollout": 1,
        "algo.td_lambda": 0,
        "algo.width": 64,
        "update.average_rate": 1,
    }
    assert {name: flat[name] for name in table | pymarl} == table | pymarl


def test_every_shipped_combination_composes():
    assert sorted(ALGOS) == choices("algo")
    for algo in ALGOS:
        for other in (
            "env=smax",
            "env=mpe preset=paper",
            *(f"experiment={name}" for name in choices("experiment")),
        ):
            assert settings_of(f"algo={algo}", other).algo.name == algo
