"""Two real processes on `jax.distributed`, and Hydra's submitit launcher with its local executor."""

import os
import signal
import socket
import subprocess
from contextlib import ExitStack

import psutil
import pytest
from helpers import SMALL, command, read_metrics, run, saved, toy, wait_for

JOB = *toy("Cue").split(), *SMALL.split(), "algo=vdn", "log.every=200", "eval.every=1000"
LOCAL = "hydra/launcher=submitit_local"


def curve(run_dir):
    return read_metrics(run_dir, without=["wall_s"])


@pytest.fixture
def pair():
    """Starts two processes of one run, each with one device."""
    with ExitStack() as stack:

        def start(*settings, second=()):
            with socket.create_server(("127.0.0.1", 0)) as probe:
                address = f"127.0.0.1:{probe.getsockname()[1]}"
            variables = os.environ | {"JAX_NUM_CPU_DEVICES": "1", "JAX_COORDINATOR_BIND_ADDRESS": address}
            processes = []
            for index, own in enumerate([(), second]):
                place = f"--coordinator={address}", "--processes=2", f"--process={index}"
                pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
                arguments = command("train", *place, *JOB, "num_seeds=2", *settings, *own)
                processes.append(stack.enter_context(subprocess.Popen(arguments, env=variables, **pipes)))
                stack.callback(processes[-1].kill)
            return processes

        yield start


def ended(processes, status):
    printed = [each.communicate(timeout=250) for each in processes]
    assert [each.returncode for each in processes] == [status, status], printed
    assert not any("Traceback" in errors for _, errors in printed)
    return printed


@pytest.mark.slow
def test_a_run_moves_between_one_process_and_two_and_learns_the_same(pair, tmp_path, monkeypatch):
    # A device for each member, as in the pair, and a thread for each product, so that sums round alike.
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "2")
    monkeypatch.setenv("XLA_FLAGS", f"{os.environ['XLA_FLAGS']} --xla_cpu_multi_thread_eigen=false")
    folder, alone = tmp_path / "run", tmp_path / "alone"
    processes = pair("total_steps=1e9", f"run_dir={folder}")
    wait_for(lambda: (folder / "metrics.jsonl").exists() and read_metrics(folder), processes[0])
    processes[1].send_signal(signal.SIGTERM)
    ended(processes, 143)
    thousands = saved(folder)[-1] // 1000
    run("train", *JOB, "num_seeds=2", f"total_steps={thousands + 1}000", f"run_dir={folder}")
    total = f"total_steps={thousands + 2}000"
    (table, messages), (silence, _) = ended(pair(total, f"run_dir={folder}"), 0)
    assert "Resuming from" in messages
    assert "win_rate" in table
    assert "win_rate" not in silence
    run("train", *JOB, "num_seeds=2", total, f"run_dir={alone}")
    assert curve(folder) == curve(alone)


@pytest.mark.slow
def test_a_signal_stops_processes_that_are_still_compiling(pair, run_dir, monkeypatch):
    monkeypatch.setenv("JAX_ENABLE_COMPILATION_CACHE", "false")
    processes = pair("total_steps=1e9", f"run_dir={run_dir}")
    assert any("Compiling" in line for line in processes[0].stderr)
    for process in reversed(processes):
        process.send_signal(signal.SIGTERM)
    assert [process.wait(timeout=30) for process in processes] == [-signal.SIGTERM] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("common", "second", "messages"),
    [
        ([], ["lr=0.5"], ["the same settings"] * 2),
        (["num_seeds=3"], [], ["cannot be shared equally"] * 2),
        ([], ["run_dir=elsewhere"], ["process 1 has stopped", "is not a run folder"]),
    ],
)
def test_processes_that_cannot_work_together_all_stop(pair, run_dir, common, second, messages):
    printed = ended(pair(f"run_dir={run_dir}", *common, second=second), 1)
    for (_, errors), message in zip(printed, messages, strict=True):
        assert message in errors


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--distributed", "needs a run_dir"),
        ("--processes=2 --process=0 --coordinator=localhost run_dir=run", "should be HOST:PORT"),
        ("hydra/launcher=slurm", "Did you mean submitit_slurm"),
        ("hydra.launcher.nodes=2", "only hydra/launcher=NAME"),
        (f"{LOCAL} hydra.launcher.nodez=2", "nodez"),
    ],
)
def test_a_wrong_launch_is_refused(words, message, tmp_path, monkeypatch, capsys):
    from jaxlsvq.train import main

    monkeypatch.chdir(tmp_path)
    assert main(words.split()) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_launcher_prints_the_score_of_a_single_run(run_dir):
    table = run("train", *JOB, "total_steps=1000", LOCAL, f"run_dir={run_dir}").stdout
    assert "| vdn | eval/win_rate |" in table


@pytest.mark.slow
def test_the_launcher_gives_each_program_a_job_and_a_pre_empted_one_resumes(tmp_path):
    folder = tmp_path / "a, b"
    sweep = "sweep={algo:[vdn,iql]}", "total_steps=1e5", "log.every=1000", "eval.every=1e5"
    arguments = command("train", *JOB, *sweep, LOCAL, f"run_dir={folder}")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as launcher:
        watched = folder / "algo=vdn" / "metrics.jsonl"
        wait_for(lambda: watched.exists() and watched.stat().st_size, launcher)
        (job,) = (
            child
            for child in psutil.Process(launcher.pid).children(recursive=True)
            if any(file.path == str(watched.with_name(".lock")) for file in child.open_files())
        )
        # As Slurm does.
        job.send_signal(signal.SIGTERM)
        job.send_signal(signal.SIGUSR2)
        table, errors = launcher.communicate(timeout=400)
    assert launcher.returncode == 0, errors
    logs = "".join(path.read_text() for path in folder.glob("launcher/.submitit/*/*.err"))
    assert (logs.count("Stopped and saved"), logs.count("Resuming from")) == (1, 1)
    for name in ("vdn", "iql"):
        assert [line["env_steps"] // 1000 for line in read_metrics(folder / f"algo={name}")] == list(
            range(1, 101)
        )
        assert f"| {name} |" in table
