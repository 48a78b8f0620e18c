"""Settings as people type them, and refusals that name the cause."""

import itertools

import pytest
from helpers import ALGOS, settings_of, slow

from jaxlsvq.config_files import CONFIGS, choices, read_yaml
from jaxlsvq.envs import make_env
from jaxlsvq.errors import UserError
from jaxlsvq.learners import make_learner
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
        ("env=Matrix env.game=ii env.k=1e2", "env=matrix env.game=II env.k=100"),
        (
            "env=matrix env.payoff='[[\N{MINUS SIGN}1,010],[+2.,1e1],]'",
            "env=matrix env.payoff=[[-1,10],[2,10]]",
        ),
        ("env=matrix", "env=matrix env.game=I env.k=0"),
        ("algo=dave algo/mixer=VDN", "algo=dave algo.mixer=vdn"),
        ("algo=qmix algo.mixer={embed:8}", "algo=qmix algo.mixer.embed=8"),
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
        ("env=mpe env.kwargs.action_type=Continuous", "algo=lsvq_qmix needs discrete actions"),
        ("algo=dave env=predator_prey", "needs discrete actions.*maddpg, facmac, mappo"),
        ("algo=maddpg env=predator_prey env.predators=4", r"env\.predators=4: should be 3, 6 or 9"),
        ("algo=maddpg algo.mixer=qmix", r"^algo=maddpg does not work with algo\.mixer=qmix\.$"),
        ("algo=facmac algo.mixer=qplex", r"does not work with algo\.mixer=qplex"),
        ("algo=qmix algo.mixer=none", r"does not work with algo\.mixer=none"),
        ("algo=rode algo.head=lsvq", r"does not work with algo\.head=lsvq"),
        ("algo=rode rollout.window=4", r"must be at least algo\.interval=5"),
        ("algo=mappo replay.sequences=4096", "must be null"),
        (
            "algo=lsvq_qmix_pt algo.head.pretrain_steps=1e3",
            r"pretrain_steps=1000 would pass before the first",
        ),
        ("algo=mappo epsilon.end=0.1", "its own policy"),
        (
            "algo=mappo rollout.envs=64 replay.batch=24",
            r"rollout\.envs=64 must be a multiple of replay\.batch=24",
        ),
        ("algo=mappo algo.chunk=7", r"multiple of algo\.chunk=7"),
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
        ("algo=qmix algo.learner=dave", "Choose ours with algo=NAME"),
        ("algo=dave algo.mixer.name=vdn", r"Choose with algo\.mixer=NAME"),
        ("algo=dave algo.mixer=qplx", "Did you mean qplex"),
        ("algo=qmix algo.samples=5", r"unknown setting algo\.samples"),
        ("algo=dave algo.samples=0", r"algo\.samples=0: should be greater than or equal to 1"),
        ("algo=dave algo.novelty.start=-1", r"algo\.novelty\.start=-1"),
        ("algo=maven algo.head=lsvq", r"^algo=maven does not work with algo\.head=lsvq\.$"),
        ("algo=qmix algo.head=latent", r"^algo=qmix does not work with algo\.head=latent\.$"),
        ("env=matrix env.payoff=[[1,2],[3]]", "ragged: row 2 has 1 and row 1 has 2 payoffs"),
        (
            "env=matrix env.payoff=[[1,2],[3,x]]",
            r"env\.payoff has x in row 2, column 2: it should be a number",
        ),
        ("env=matrix env.payoff=[[1,true]]", "row 1, column 2: it should be a number"),
        ("env=matrix env.payoff=[[null,1]]", "row 1, column 1: it should be a number"),
        ("env=matrix env.payoff=[[1,[2]]]", "row 1, column 2: it should be a valid number"),
        ("env=matrix env.payoff=[[nan]]", "row 1, column 1"),
        ("env=matrix env.payoff=[[1e30]]", "less than or equal to 1000000000"),
        ("env=matrix env.payoff=[1,2]", "list of rows"),
        ("env=matrix env.payoff=[[]]", "list of rows"),
        ("env=matrix env.payoff=[[1,2],[3,4]", "list of rows"),
        (f"env=matrix env.payoff=[[{'0,' * 100}0]]", "at most 100 rows and 100 columns"),
        ("env=matrix env.payoff=[[1]] env.k=3", r"^env\.payoff is a whole table"),
        ("env=matrix env.game=III", "Choices: I, II"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(UserError, match=message):
        composed = settings_of(settings)
        make_learner(composed.algo, make_env(composed.env).spec)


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


def test_a_config_file_that_is_not_yaml_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("jaxlsvq.runs.compose.CONFIGS", tmp_path)
    (tmp_path / "config.yaml").write_text("lr: [1\n")
    with pytest.raises(UserError, match=r'config\.yaml", line'):
        settings_of("")


@pytest.mark.parametrize("algo", ["dave", "maddpg", "mappo"])
def test_an_lsvq_form_is_its_algorithm_with_another_head(algo):
    both, built = (
        settings_of(text).model_dump() for text in (f"algo=lsvq_{algo}", f"algo={algo} algo.head=lsvq")
    )
    assert both["algo"].pop("name") != built["algo"].pop("name")
    assert both == built


@pytest.mark.parametrize(
    "env", ["smax", *map(slow, ("matrix", "matrix_multistep", "smacv2", "grf", "mamujoco"))]
)
def test_every_algorithm_composes(env):
    for algo, preset in itertools.product(ALGOS, choices("preset")):
        assert settings_of(f"algo={algo} env={env} preset={preset}").algo.name == algo


def test_every_experiment_composes():
    for name, preset in itertools.product(choices("experiment"), choices("preset")):
        assert settings_of(f"experiment={name} preset={preset}").preset == preset


def test_every_tuning_file_has_a_name_that_some_run_loads():
    presets, envs = choices("preset"), choices("env")
    families = {read_yaml(CONFIGS / f"env/{env}.yaml")["defaults"][0]["optional family"] for env in envs}
    names = {
        "tuned": (presets, envs),
        "tuned.learner": (presets, choices("algo.learner")),
        "tuned.learner_env": (presets, choices("algo.learner"), families),
        "tuned.algo_env": (presets, ALGOS, families),
        "tuned.head_env": (presets, choices("algo.head"), envs),
        "tuned.mixer_env": (presets, choices("algo.mixer"), families),
    }
    for folder, words in names.items():
        assert set() < set(choices(folder)) <= set(map("_".join, itertools.product(*words)))


@pytest.mark.parametrize(
    ("settings", "authors"),
    [
        ("algo=dave", {"algo.samples": 100, "algo.novelty.start": 0.5, "epsilon.start": 0, "epsilon.end": 0}),
        ("algo=qtran", {"algo.optimal_weight": 1, "algo.bound_weight": 0.1}),
        ("algo=qplex", {"algo.mixer.heads": 4, "algo.mixer.layers": 1}),
        ("algo=qplex env=matrix_multistep", {"algo.mixer.heads": 10, "algo.mixer.layers": 3}),
        ("algo=ow_qmix", {"algo.alpha": 0.5, "epsilon.steps": 1_000_000, "algo.critic_width": 256}),
        ("algo=cw_qmix env=matrix", {"algo.alpha": 0.1}),
        ("algo=roma", {"rollout.envs": 8, "algo.role_size": 3, "algo.diversity_weight": 1e-3}),
        ("algo=rode", {"algo.clusters": 5, "algo.embedding_steps": 50_000, "epsilon.steps": 70_000}),
        ("algo=facmac", {"lr": 5e-4, "algo.actor_lr_ratio": 5, "algo.td_lambda": 0.8, "epsilon.start": 0.5}),
        ("algo=facmac env=predator_prey", {"lr": 0.01, "algo.mixer.embed": 64, "algo.mixer.width": None}),
        (
            "algo=lsvq_maddpg env=predator_prey",
            {"update.optimiser": "adam", "lr": 0.01, "update.target_rate": 0.001, "algo.gamma": 0.85}
            | {"algo.action_noise": 0.1, "replay.batch": 32, "replay.sequences": 5000, "update.clip": 0.5},
        ),
        ("algo=mappo", {"rollout.envs": 8, "rollout.window": 400, "algo.chunk": 10, "update.damping": 1e-5}),
        (
            "algo=maven env=matrix_multistep",
            {"algo.information_weight": 1, "epsilon.steps": 100, "replay.sequences": 1000},
        ),
    ],
)
def test_the_papers_preset_has_each_methods_own_settings(settings, authors):
    flat = flatten(settings_of(settings, "preset=paper").model_dump())
    assert {name: flat[name] for name in authors} == authors
