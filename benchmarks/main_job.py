"""The main job with its defaults: final win rate, perplexity, time, peak memory and the README's pictures."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.common import COLD, command, metrics, on_cpu, parser, record, result_file, scores
from benchmarks.pictures import DOCS, win_rate_picture

EPISODES = 1000


def measure() -> None:
    began = time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        job = [sys.executable, "-m", "benchmarks.overhead", "+experiment=smax_mmm2", f"run_dir={name}"]
        folder, overhead = Path(name), json.loads(subprocess.check_output(job, env=COLD))
        minutes = (time.monotonic() - began) / 60
        peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9  # Linux counts KiB.
        evaluations = [line for line in metrics(folder) if "eval/win_rate" in line]
        members = []
        for final in scores(folder, EPISODES):
            lines = [line for line in evaluations if line["member"] == final["member"]]
            curve = [
                f"{line['env_steps']} {line['wall_s']:.0f} {line['eval/win_rate']:.3f}" for line in lines
            ]
            subtasks = {name: value for name, value in lines[-1].items() if name.startswith("lsvq/")}
            members.append({**final, **subtasks, "steps, seconds and win rate": curve})
        for maker, picture in {"watch": "mmm2.gif", "subtasks": "subtasks.png"}.items():
            subprocess.run(
                command(maker, str(folder), f"--out={DOCS / picture}"), check=True, stdout=sys.stderr
            )
    win_rate = mean(member["win_rate"] for member in members)  # type: ignore[type-var]
    costs = {"minutes": minutes, "peak_memory_gb": peak_gb, "overhead": overhead}
    record("main_job", {"win_rate": win_rate, **costs, "members": members})


def draw() -> None:
    result = json.loads(result_file("main_job").read_text(encoding="utf-8"))
    title = f"LSVQ-QMIX on MMM2: {result['minutes']:.0f} minutes on {result['machine']['cores']} CPU cores"
    with win_rate_picture("mmm2.png", title, "Environment steps (millions)") as axes:
        for member in result["members"]:
            steps, _, won = np.array(
                [point.split() for point in member["steps, seconds and win rate"]], float
            ).T
            axes.plot(steps / 1e6, 100 * won, label=f"seed {member['seed']}, greedy")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--redraw", action="store_true", help="draw the recorded result without training")
    if not arguments.parse_args().redraw:
        measure()
    if on_cpu():
        draw()


if __name__ == "__main__":
    main()
