"""Running our commands and the peer's as a user would, and recording what was measured."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from jaxlsvq.runs.devices import usable_cores
from jaxlsvq.runs.metrics import Line, read_lines

RESULTS = Path(__file__).parent / "results"
PEER_SILENCE_S = 150

# Compilation counts, so neither side may find a cache.
COLD = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}


def cached_in(folder: str) -> dict[str, str]:
    """Variables that give our runs a compilation cache of their own."""
    return os.environ | {"JAX_COMPILATION_CACHE_DIR": folder}


def parser(
    description: str | None, peer: bool = False, seeds: tuple[int, ...] = ()
) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    if peer:
        arguments.add_argument("--jaxmarl", type=_checkout, required=True, help="a checkout of JaxMARL")
    if seeds:
        arguments.add_argument("--seeds", type=int, nargs="+", default=seeds)
    return arguments


def _checkout(text: str) -> Path:
    if not (Path(text) / "baselines").is_dir():
        raise argparse.ArgumentTypeError(f"{text} has no baselines folder")
    return Path(text).resolve()


def command(name: str, *arguments: str) -> list[str]:
    return [sys.executable, "-m", f"jaxlsvq.{name}", *arguments]


@contextmanager
def trained(*settings: str, variables: Mapping[str, str] = COLD) -> Iterator[Path]:
    """The folder of a finished run, which is deleted afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = command("train", *settings, f"run_dir={folder}")
        subprocess.run(arguments, check=True, env=variables, stdout=sys.stderr)
        yield Path(folder)


def metrics(folder: Path) -> list[Line]:
    return list(read_lines(folder / "metrics.jsonl"))


def steady_rate(folder: Path) -> float:
    """Real steps of all members over the wall time, from the first line with updates to the last but one."""
    by_member: dict[float, list[Line]] = {}
    for line in metrics(folder):
        if line["train/updates"] and "eval/return" not in line:
            by_member.setdefault(line["member"], []).append(line)
    return sum(
        (each[-1]["env_steps"] - each[0]["env_steps"]) / (each[-1]["wall_s"] - each[0]["wall_s"])
        for each in by_member.values()
    )


def scores(folder: Path, episodes: int, *settings: str) -> list[Line]:
    arguments = command("evaluate", str(folder), "--json", f"--episodes={episodes}", *settings)
    return [json.loads(line) for line in subprocess.check_output(arguments, text=True).splitlines()]


def our_lines(*settings: str, variables: Mapping[str, str] = COLD) -> Generator[Line]:
    """What a run logs, as it does, with `wall_s` since its process began. Closing this stops it."""
    with tempfile.TemporaryDirectory() as folder:
        path, began, seen = Path(folder) / "metrics.jsonl", time.monotonic(), 0
        with subprocess.Popen(command("train", *settings, f"run_dir={folder}"), env=variables) as process:
            try:
                while process.poll() is None:
                    time.sleep(0.1)
                    whole = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
                    for line in whole[seen:]:
                        yield json.loads(line) | {"wall_s": time.monotonic() - began}
                    seen = len(whole)
            finally:
                process.kill()
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)


def peer_lines(
    checkout: Path,
    job: str,
    settings: Mapping[str, Any],
    variables: Mapping[str, str] | None = None,
    core: int | None = None,
) -> Generator[dict[str, float]]:
    """What a `benchmarks.peer` job logs, with `wall_s` since its process began. Closing this stops it."""
    arguments = [sys.executable, "-m", "benchmarks.peer", str(checkout), job, json.dumps(settings)]
    if core is not None:
        arguments = ["taskset", "--cpu-list", str(core), *arguments]
    environment = {**COLD, **(variables or {})}
    began = time.monotonic()
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, env=environment) as process:
        reader = ThreadPoolExecutor(1)
        try:
            while process.stdout and (line := reader.submit(process.stdout.readline).result(PEER_SILENCE_S)):
                yield json.loads(line) | {"wall_s": time.monotonic() - began}
            if process.wait():
                raise subprocess.CalledProcessError(process.returncode, arguments)
        except TimeoutError:
            print(f"JaxMARL's {job} has hung, and is stopped.", file=sys.stderr)
        finally:
            process.kill()


def result_file(name: str) -> Path:
    """Each kind of device has its own folder."""
    (RESULTS / _device()[0]).mkdir(exist_ok=True)
    return RESULTS / _device()[0] / f"{name}.json"


def on_cpu() -> bool:
    return _device()[0] == "cpu"


def machine() -> dict[str, Any]:
    host = {"processor": _processor(), "cores": usable_cores(), "python": platform.python_version()}
    return host | {"device": _device()[1]} | {name: version(name) for name in ("jax", "jaxmarl")}


def record(name: str, figures: Mapping[str, Any]) -> None:
    """Print the figures and keep them, with the machine they came from, in `results/`."""
    text = json.dumps({"machine": machine(), **figures}, indent=1)
    result_file(name).write_text(text + "\n", encoding="utf-8")
    print(text)


def recorded_rows(name: str) -> dict[str, Any]:
    """The rows of a benchmark that is too long to run at one go, by their labels."""
    path = result_file(name)
    return json.loads(path.read_bytes()) if path.exists() else {}


def record_row(name: str, label: str, figures: Mapping[str, Any]) -> None:
    """Add or replace one row. Several processes may share the work."""
    with FileLock(Path(tempfile.gettempdir()) / f"jaxlsvq-{name}.lock"):
        rows = sorted((recorded_rows(name) | {label: figures}).items())
        lines = ",\n".join(f" {json.dumps(key)}: {json.dumps(row)}" for key, row in rows)
        result_file(name).write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")
    print(label, json.dumps(figures), file=sys.stderr)


def markdown(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


@cache
def _device() -> list[str]:
    """Its platform and name. Another process asks, so that this one leaves an accelerator's memory free."""
    ask = "import jax; device = jax.devices()[0]; print(device.platform, device.device_kind)"
    return subprocess.check_output([sys.executable, "-c", ask], text=True).strip().split(maxsplit=1)


def _processor() -> str:
    details = Path("/proc/cpuinfo").read_text(encoding="utf-8")
    name = re.search(r"model name\s*: (.*)", details)
    return (
        f"{name[1] if name else platform.machine()}, {'with' if 'avx512f' in details else 'without'} AVX-512"
    )
