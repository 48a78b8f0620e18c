"""The commands as users call them: output, resuming, and what happens when things go wrong."""

import json
import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from helpers import SMALL, command, read_metrics, run, saved, settings_of, slow, toy, wait_for

from jaxlsvq.__main__ import COMMANDS
from jaxlsvq.runs.compose import LABELS
from jaxlsvq.runs.folder import RunFolder
from jaxlsvq.runs.metrics import MetricsFile, read_lines
from jaxlsvq.settings import flatten

JOB = [
    *SMALL.split(),
    "env.map=3m",
    "env.max_steps=20",
    "num_seeds=2",
    "seed=5",
    "log.every=500",
    "eval.every=1500",
]
TOTAL = "total_steps=6000"


def curve(run_dir):
    return read_metrics(run_dir, without=["wall_s"])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def start(run_dir, *settings):
    arguments = command("train", *JOB, TOTAL, *settings, f"run_dir={run_dir}")
    return subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run that was left alone, and what it printed."""
    folder = tmp_path_factory.mktemp("finished") / "run"
    return folder, run("train", *JOB, TOTAL, f"run_dir={folder}")


@pytest.fixture(scope="module")
def _halfway(tmp_path_factory):
    folder = tmp_path_factory.mktemp("halfway") / "run"
    run("train", *JOB, "total_steps=3000", "checkpoint.every_s=0", f"run_dir={folder}")
    return folder


@pytest.fixture
def halfway(_halfway, run_dir):
    """A moved copy of a finished run of half the length, with two checkpoints."""
    return shutil.copytree(_halfway, run_dir)


def test_the_folder_and_the_output(finished):
    folder, result = finished
    lines = read_metrics(folder)
    assert {path.name for path in folder.glob("[!.]*")} == {
        "config.yaml",
        "run.json",
        "metrics.jsonl",
        "checkpoints",
    }
    assert json.loads((folder / "run.json").read_text()).keys() >= {
        "format",
        "packages",
        "devices",
        "env_version",
    }
    for member in (0, 1):
        own = [line for line in lines if line["member"] == member]
        assert {line["seed"] for line in own} == {5 + member}
        assert [line["env_steps"] // 500 for line in own] == list(range(1, 13))
        assert [line["env_steps"] // 500 for line in own if "eval/win_rate" in line] == [3, 6, 9, 12]
        assert [line["wall_s"] for line in own] == sorted(line["wall_s"] for line in own)
    losses = {f"loss/{name}" for name in ("td", "reconstruction", "codebook", "commitment")}
    subtasks = {
        f"lsvq/{name}" for name in ("perplexity", "switch_rate", "reconstruction_vs_mean", "code_use/7")
    }
    assert lines[-1].keys() >= {"train/updates", "eval/return", "eval/episode_length", *losses, *subtasks}
    assert all(word in result.stderr for word in ("steps/s", "left", "win rate"))
    assert "\r" not in result.stderr
    assert result.stdout.split()[:4] == ["member", "seed", "env_steps", "win_rate"]
    assert f"{lines[-1]['eval/return']:.3f}" in result.stdout


def test_a_longer_budget_continues_the_same_curve(finished, halfway):
    earlier = read_metrics(halfway)
    run("train", *JOB, TOTAL, f"run_dir={halfway.name}", cwd=halfway.parent)
    assert curve(halfway) == curve(finished[0])
    assert read_metrics(halfway)[len(earlier)]["wall_s"] > earlier[-1]["wall_s"]
    before = contents(halfway)
    assert run("train", *JOB, TOTAL, f"run_dir={halfway}").stdout == finished[1].stdout
    assert contents(halfway) == before


@pytest.mark.slow
def test_killed_at_any_moment_it_gives_the_same_curve(finished, run_dir):
    metrics, partial = run_dir / "metrics.jsonl", run_dir / "checkpoints" / "partial"

    def lines():
        return metrics.read_text().count("\n") if metrics.exists() else 0

    moments = [
        ("checkpoint.every_s=300", lambda: lines() >= 2),  # Before any checkpoint.
        ("checkpoint.every_s=0", lambda: saved(run_dir) and (partial / "policy").exists()),  # During a save.
        ("checkpoint.every_s=300", lambda: lines() >= 10),  # With lines past the checkpoint.
    ]
    for setting, moment in moments:
        with start(run_dir, setting) as process:
            wait_for(moment, process)
            process.kill()
    with metrics.open("a") as file:
        file.write('{"member": 0, "env_st')
    assert "Resuming from" in run("train", *JOB, TOTAL, f"run_dir={run_dir}").stderr
    assert curve(run_dir) == curve(finished[0])
    assert not partial.exists()


def test_a_killed_process_prints_only_its_own_messages():
    program = "from jaxlsvq.runs.console import *; import os; say('Hi'); ProgressBar(0, 1); os._exit(1)"
    killed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert killed.stderr == "Hi\n"


@pytest.mark.parametrize("stop", [slow(signal.SIGINT), signal.SIGTERM])
def test_a_signal_saves_and_a_live_folder_is_refused(finished, run_dir, stop):
    with start(run_dir, "total_steps=1e9") as process:
        try:
            wait_for(
                lambda: (run_dir / "metrics.jsonl").exists() and (run_dir / "metrics.jsonl").stat().st_size,
                process,
            )
            process.send_signal(signal.SIGSTOP)
            assert "in use by another run" in run("train", *JOB, f"run_dir={run_dir}", status=1).stderr
        finally:
            process.send_signal(stop)
            process.send_signal(signal.SIGCONT)
        output = process.communicate(timeout=120)[1]
    assert (process.returncode, "Traceback" in output) == (128 + stop, False)
    assert saved(run_dir)
    resume = shlex.split(output.rpartition("Resume with: ")[2])
    subprocess.run([*resume, TOTAL], check=True, capture_output=True)
    assert curve(run_dir) == curve(finished[0])


def flip_a_byte(folder):
    largest = max(
        (path for path in (folder / "training").rglob("*") if path.is_file()),
        key=lambda path: path.stat().st_size,
    )
    data = bytearray(largest.read_bytes())
    for position in range(len(data) // 4, len(data), len(data) // 4):
        data[position] ^= 0xFF
    largest.write_bytes(data)


def empty_every_file(folder):
    for path in filter(os.path.isfile, folder.rglob("*")):
        path.write_bytes(b"")


@pytest.mark.parametrize("damage", [flip_a_byte, slow(empty_every_file)])
def test_a_damaged_checkpoint_falls_back_and_says_so(finished, halfway, damage):
    older, newer = saved(halfway)
    damage(halfway / "checkpoints" / str(newer))
    messages = run("train", *JOB, TOTAL, f"run_dir={halfway}").stderr
    assert f"{newer:,} steps is damaged" in messages
    assert f"Resuming from {older:,} steps" in messages
    assert curve(halfway) == curve(finished[0])


def test_with_no_sound_checkpoint_nothing_is_overwritten(halfway):
    empty_every_file(halfway / "checkpoints")
    before = contents(halfway)
    assert "every checkpoint" in run("train", *JOB, TOTAL, f"run_dir={halfway}", status=1).stderr
    assert contents(halfway) == before


@pytest.mark.slow
def test_a_write_that_fails_leaves_the_last_checkpoint_whole(finished, halfway):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    before = contents(halfway / "checkpoints")
    uncached = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    messages = run(
        "train", *JOB, TOTAL, f"run_dir={halfway}", status=1, preexec_fn=little_room, env=uncached
    ).stderr
    assert "could not be written" in messages
    assert "File too large" in messages
    assert contents(halfway / "checkpoints") == before
    run("train", *JOB, TOTAL, f"run_dir={halfway}")
    assert curve(halfway) == curve(finished[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("lr=0.5", "lr (was"),
        ("algo=vdn", "algo.name (was lsvq_qmix, now vdn)"),
        ("total_steps=100", "already run"),
    ],
)
def test_a_resume_refuses_other_settings_by_name(halfway, change, message):
    before = contents(halfway)
    assert message in run("train", *JOB, change, f"run_dir={halfway}", status=1).stderr
    assert contents(halfway) == before


def test_a_run_whose_checkpoints_were_deleted_keeps_its_metrics(halfway):
    shutil.rmtree(halfway / "checkpoints")
    before = contents(halfway)
    assert "lost its checkpoints" in run("train", *JOB, TOTAL, f"run_dir={halfway}", status=1).stderr
    assert contents(halfway) == before


@pytest.mark.parametrize(
    ("saved_text", "kept", "warnings"),
    [(b"\xef\xbb\xbf1\r\n2\r\n3\r\n", [1, 2], 0), (b"1\n2\n3", [1, 2], 0), (b"1\n2", [1], 1)],
)
def test_metrics_are_cut_back_to_whole_lines(tmp_path, saved_text, kept, warnings):
    path, heard = tmp_path / "metrics.jsonl", []
    path.write_bytes(saved_text)
    metrics = MetricsFile(path, 2, heard.append)
    metrics.append([9])
    assert (list(read_lines(path)), metrics.synced_count(), len(heard)) == (
        [*kept, 9],
        len(kept) + 1,
        warnings,
    )


def test_a_folder_of_format_1_opens_and_resumes(run_dir):
    shutil.copytree(Path(__file__).parent / "format_1", run_dir)
    before = read_metrics(run_dir)
    assert json.loads(run("evaluate", run_dir, "--json").stdout)["return"] == pytest.approx(
        before[-1]["eval/return"], abs=1e-3
    )
    config = flatten(yaml.safe_load((run_dir / "config.yaml").read_text()))
    settings = [f"{name}={json.dumps(value)}" for name, value in config.items() if name not in LABELS]
    run("train", *settings, "algo=lsvq_qmix", "preset=fast", "total_steps=200", f"run_dir={run_dir}")
    assert read_metrics(run_dir)[:-1] == before
    assert read_metrics(run_dir)[-1]["train/updates"] > before[-1]["train/updates"] > 0


def test_someone_elses_folder_is_left_alone(run_dir):
    run_dir.mkdir()
    (run_dir / "metrics.jsonl").write_text("mine")
    assert "not a run folder" in run("train", *JOB, f"run_dir={run_dir}", status=1).stderr
    assert list(contents(run_dir).values()) == [b"mine"]


def test_runs_that_start_in_the_same_second_get_their_own_folders(monkeypatch):
    monkeypatch.setattr(time, "strftime", lambda _: "frozen")
    settings = settings_of("")
    assert RunFolder.for_run(settings).path != RunFolder.for_run(settings).path


@pytest.mark.parametrize(
    ("setting", "message"), [("+algo.lrr=1", "algo.lrr"), ("replay.sequences=1e9", "would fit with")]
)
def test_bad_input_is_one_line_and_leaves_nothing_behind(tmp_path, setting, message):
    result = run("train", setting, status=1, cwd=tmp_path)
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_checkpoint(run_dir):
    settings = [
        *toy("Counter").split(),
        *SMALL.split(),
        "algo=vdn",
        "env.max_steps=4",
        "env.kwargs.reward=1e30",
        "replay.warmup=40",
    ]
    messages = run(
        "train", *settings, "seed=7", "checkpoint.every_s=0", f"run_dir={run_dir}", status=1
    ).stderr
    assert "member 0 (seed 7) has a non-finite loss" in messages
    assert f"checkpoint, at {saved(run_dir)[-1]:,} steps, is kept" in messages
    assert json.loads(run("evaluate", run_dir, "--json").stdout)["episode_length"] == 4


def test_evaluate_repeats_the_final_score_on_other_devices_from_a_moved_folder(halfway):
    (halfway / "config.yaml").write_bytes(
        b"\xef\xbb\xbf" + (halfway / "config.yaml").read_bytes().replace(b"\n", b"\r\n")
    )
    before = contents(halfway)
    result = run(
        "evaluate", halfway.name, "--json", cwd=halfway.parent, env=os.environ | {"JAX_NUM_CPU_DEVICES": "1"}
    )
    for row, line in zip(
        map(json.loads, result.stdout.splitlines()), read_metrics(halfway)[-2:], strict=True
    ):
        assert (row["member"], row["episodes"], row["win_rate"]) == (line["member"], 6, line["eval/win_rate"])
        assert row["return"] == pytest.approx(line["eval/return"], abs=1e-4)
    assert contents(halfway) == before
    policy, training = (
        sum(map(len, contents(halfway / "checkpoints" / str(saved(halfway)[-1]) / item).values()))
        for item in ("policy", "training")
    )
    assert policy < training / 3


@pytest.mark.slow
def test_evaluate_on_jaxmarls_engine_prints_only_json(finished):
    result = run("evaluate", finished[0], "env.engine=jaxmarl", "--episodes", "1e1", "--json")
    assert [json.loads(line)["episodes"] for line in result.stdout.splitlines()] == [10, 10]


@pytest.mark.parametrize(
    ("argument", "message"),
    [("env.map=8m", "does not fit"), ("lr=1", "cannot be set"), ("--episodes=0", "episodes=0")],
)
def test_evaluate_refuses(finished, argument, message):
    assert message in run("evaluate", finished[0], argument, status=1).stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_the_choices_without_importing_jax(name):
    result = run(name, "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert all(word in result.stdout for word in ("lsvq_qmix", "mamujoco", "smax_mmm2"))
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"jax", "numpy", "hydra", "wandb"}


@pytest.mark.slow
def test_a_terminal_gets_a_bar(run_dir):
    import pty
    import termios

    reader, writer = pty.openpty()
    termios.tcsetwinsize(writer, (24, 120))
    subprocess.run(
        command("train", *JOB, "total_steps=1", f"run_dir={run_dir}"),
        stderr=writer,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    shown = os.read(reader, 65_536).decode()
    assert "\r100% |" in shown
    assert all(word in shown for word in ("steps/s", "left", "win rate"))
    assert len(read_metrics(run_dir)) == 2


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import jaxlsvq.__main__", ["jax", "hydra"]),
        (
            "import jaxlsvq.runs.runner, jaxlsvq.runs.scoring",
            ["jaxmarl", "wandb", "orbax", "distrax", "matplotlib"],
        ),
    ],
)
def test_heavy_libraries_load_only_when_used(code, absent):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    ).split()
    assert not set(absent) & set(loaded)
