"""Sweeps: what they compile, their members, their folders and their ranking."""

import json

import jax
import pytest
from helpers import ALGOS, SMALL, assert_trees_close, read_metrics, run, settings_of, slow, toy

from jaxlsvq.errors import TooLargeError, UserError
from jaxlsvq.runs import sweeps
from jaxlsvq.runs.folder import RunFolder
from jaxlsvq.runs.journal import Launch
from jaxlsvq.runs.program import Program, member_hypers
from jaxlsvq.settings import flatten
from jaxlsvq.settings.sweep import TRACED


def plan(*texts):
    return sweeps.plan(" ".join(texts).split())


def test_numbers_share_a_program_and_shapes_get_their_own():
    runs = plan(
        "sweep={lr:[1e-3,3e-4],algo:[qmix,VDN],epsilon.steps:[1e4,5e4]} sweep.env.map=[3m] seed=5 num_seeds=2"
    )
    assert list(runs) == ["algo=qmix,env.map=3m", "algo=vdn,env.map=3m"]
    settings = runs["algo=vdn,env.map=3m"]
    assert (settings.algo.name, settings.env.map, settings.seeds) == ("vdn", "3m", [5, 6] * 4)
    assert settings.labels[3] == {"member": 3, "seed": 6, "sweep/epsilon.steps": 10_000, "sweep/lr": 3e-4}
    hypers = member_hypers(settings)
    assert hypers.lr.tolist() == pytest.approx([1e-3, 1e-3, 3e-4, 3e-4] * 2)
    assert hypers.epsilon_steps.tolist() == [1e4] * 4 + [5e4] * 4
    assert plan("algo=vdn") == {"": settings_of("algo=vdn")}


def test_every_traced_name_is_a_setting():
    assert {name for algo in ALGOS for name in flatten(settings_of(f"algo={algo}").model_dump())} >= TRACED


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("sweep=lr", "should be a mapping"),
        ("sweep={lr:1e-3}", "needs a list of values for lr"),
        ("sweep={lr:[]}", "needs a list"),
        ("sweep={lr:[1e-3,-1]}", "lr=-1: should be greater than 0"),
        ("sweep={lr:[1e-3,0.001]}", "a value of lr twice"),
        ("sweep={algo:[qmix,QMIX]}", "algo=qmix twice"),
        ("sweep={lrr:[1]}", "unknown setting lrr. Did you mean lr"),
        ("sweep={algo:[lsvq_qmix,qmix],algo.head.beta:[1]}", "unknown setting algo.head.beta"),
        ("sweep={seed:[1,2]}", "num_seeds adds seeds"),
        ("sweep={lr:[1,2]} num_seeds=4096", "at most 4096 members"),
        (f"sweep.algo.width=[{','.join(map(str, range(1, 300)))}]", "at most 256 programs"),
    ],
)
def test_bad_sweeps(sweep, message):
    with pytest.raises(UserError, match=message):
        plan(sweep)


@pytest.mark.parametrize(
    ("common", "sweep", "lone"),
    [
        ("algo=vdn", "lr:[1e-2,1e-3],algo.gamma:[0.9,0.5]", "lr=1e-2 algo.gamma=0.5"),
        slow(
            "algo=dave algo.samples=4",
            "algo.novelty.start:[0.5,0],lr:[1e-2,1e-3]",
            "algo.novelty.start=0 lr=1e-2",
        ),
    ],
)
def test_a_member_matches_the_same_run_made_alone(common, sweep, lone):
    def learnt(settings, member):
        program = Program(plan(toy("Cue"), SMALL, common, "seed=3", settings)[""])
        state = jax.device_get(program.chunk(program.init(), 200, 10**6))
        return jax.tree.map(lambda leaf: leaf[member], state.weights.online["torso"])

    assert_trees_close(learnt(f"sweep={{{sweep}}}", 2), learnt(lone, 0), atol=1e-3)


def test_a_sweep_too_large_for_memory_runs_in_waves_and_resumes_in_the_same(tmp_path, monkeypatch):
    def train(settings, folder, *_):
        if settings.members > most:
            raise TooLargeError
        folder.path.mkdir(parents=True, exist_ok=True)
        trained[str(folder.path.relative_to(tmp_path))] = settings.sweep["lr"]
        return 0

    monkeypatch.setattr(sweeps, "train", train)
    for most in (4, 100):  # noqa: B007
        trained = {}
        sweeps.train_all(plan("sweep.lr=[1,2,3,4,5] num_seeds=2"), RunFolder(tmp_path), Launch("", 0, None))
        assert trained == {"wave-1": [1, 2], "wave-2/wave-1": [3], "wave-2/wave-2": [4, 5]}


@pytest.mark.slow
def test_a_diverged_member_is_marked_while_the_others_finish_resume_and_are_ranked(run_dir):
    sweep = "sweep={lr:[1e-7,1e30,1e-2],algo:[vdn]}"
    job = (
        *f"{toy('Cue')} {SMALL} {sweep} epsilon.steps=2e3 eval.episodes=64 run_dir={run_dir}".split(),
        "log.every=2000",
    )
    first = run("train", *job, "total_steps=4000", status=3)
    assert "member 1 (seed 0, lr=1e+30) has a non-finite loss" in first.stderr
    assert f"run_dir={run_dir}\n" in first.stderr
    second = run("train", *job, "total_steps=8000", status=3)
    assert "member 1 (seed 0, lr=1e+30) diverged at" in second.stdout
    ranked = [row.split(" | ")[1] for row in second.stdout.splitlines() if "eval/win_rate" in row]
    assert ranked == ["vdn lr=0.01", "vdn lr=1e-07"]
    lines = read_metrics(run_dir / "algo=vdn")
    assert [(line["sweep/lr"], line.get("diverged")) for line in lines if line["member"] == 1] == [(1e30, 1)]
    assert len(lines) == 1 + 2 * 4
    rows = list(map(json.loads, run("evaluate", run_dir / "algo=vdn", "--json").stdout.splitlines()))
    assert [("diverged" in row, "return" in row) for row in rows] == [
        (False, True),
        (True, False),
        (False, True),
    ]
    assert (rows[2]["sweep/lr"], rows[2]["win_rate"]) == (0.01, 1)
