"""Seconds for the whole `plot` command on copies of a real run with made-up scores, at several sizes."""

import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml

from benchmarks.common import command, parser, record

SAMPLE = Path(__file__).parent.parent / "tests" / "format_1"
SIZES = ((4, 50), (100, 1000), (1000, 1000), (100, 10_000))
METHODS, MAPS = 5, ("3m", "8m", "2s3z", "MMM2")


def write_runs(parent: Path, runs: int, points: int) -> None:
    config = yaml.safe_load((SAMPLE / "config.yaml").read_bytes())
    line = json.loads((SAMPLE / "metrics.jsonl").read_bytes().splitlines()[-1])
    rng = np.random.default_rng(0)
    for run in range(runs):
        (folder := parent / str(run)).mkdir()
        shutil.copy(SAMPLE / "run.json", folder)
        env = config["env"] | {"map": MAPS[run // METHODS % len(MAPS)]}
        own = {"lr": (1 + run % METHODS) / 1000, "total_steps": points * 1000, "env": env}
        (folder / "config.yaml").write_text(yaml.safe_dump(config | own), encoding="utf-8")
        rates = np.clip(np.linspace(0, 1, points) + rng.normal(0, 0.05, points), 0, 1)
        lines = (
            json.dumps(line | {"seed": run, "env_steps": 1000 * point, "eval/win_rate": rate}) + "\n"
            for point, rate in enumerate(rates, 1)
        )
        (folder / "metrics.jsonl").write_text("".join(lines), encoding="utf-8")


def seconds(runs: int, points: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write_runs(Path(folder), runs, points)
        began = time.monotonic()
        subprocess.run(command("plot", folder, f"--out={folder}/curves.png"), check=True, capture_output=True)
        return time.monotonic() - began


def main() -> None:
    parser(__doc__).parse_args()
    record("plot", {f"{runs} runs of {points} points": seconds(runs, points) for runs, points in SIZES})


if __name__ == "__main__":
    main()
