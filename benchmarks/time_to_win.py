"""Seconds from process start to 80% wins: LSVQ-QMIX's defaults against JaxMARL's IPPO, retuned for a CPU."""

import json
import subprocess
import tempfile
import time
from collections import deque
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.common import COLD, command, parser, peer_lines, record

GOAL = 0.8
BUDGET = 3_000_000
RETUNED_IPPO = {
    "GRU_HIDDEN_DIM": 64,
    "FC_DIM_SIZE": 64,
    "NUM_ENVS": 64,
    "NUM_STEPS": 32,
    "UPDATE_EPOCHS": 2,
    "NUM_MINIBATCHES": 2,
    "CLIP_EPS": 0.2,
    "TOTAL_TIMESTEPS": BUDGET,
}
PEER_WINDOW = 8
"""Its logged win rates are averaged over this many updates: 16,384 steps."""

NEVER = {"seconds": float("inf"), "steps": float("inf")}


def ours(map_name: str, seed: int) -> dict[str, float]:
    """The first greedy evaluation, of 128 episodes every 25,000 steps, that reaches the goal."""
    settings = (
        f"env.map={map_name} seed={seed} total_steps={BUDGET} eval.every=25000 eval.episodes=128".split()
    )
    with tempfile.TemporaryDirectory() as folder:
        path, began = Path(folder) / "metrics.jsonl", time.monotonic()
        with subprocess.Popen(command("train", *settings, f"run_dir={folder}"), env=COLD) as process:
            while process.poll() is None:
                time.sleep(0.1)
                whole_lines = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
                for line in map(json.loads, whole_lines):
                    if line.get("eval/win_rate", 0) >= GOAL:
                        process.kill()
                        return {"seconds": time.monotonic() - began, "steps": line["env_steps"]}
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
    return NEVER


def theirs(checkout: Path, map_name: str, seed: int) -> dict[str, float]:
    """The first time that its training win rate, the only one it logs, reaches the goal."""
    recent: deque[float] = deque(maxlen=PEER_WINDOW)
    with closing(peer_lines(checkout, "ippo", RETUNED_IPPO | {"MAP_NAME": map_name, "SEED": seed})) as lines:
        for line in lines:
            recent.append(line["win_rate"])
            if len(recent) == PEER_WINDOW and np.nanmean(recent) >= GOAL:
                return {"seconds": line["wall_s"], "steps": line["env_step"]}
    return NEVER


def main() -> None:
    arguments = parser(__doc__, peer=True, seeds=(0, 1, 2))
    arguments.add_argument("--map", default="2s3z")
    options = arguments.parse_args()
    runs = [(ours(options.map, seed), theirs(options.jaxmarl, options.map, seed)) for seed in options.seeds]
    sides = dict(zip(("jaxlsvq", "retuned_ippo"), zip(*runs, strict=True), strict=True))
    medians = {side: median(run["seconds"] for run in each) for side, each in sides.items()}
    sooner = medians["retuned_ippo"] / medians["jaxlsvq"]
    record(
        f"time_to_win_{options.map}",
        {"seeds": options.seeds, **sides, "median_s": medians, "times_sooner": sooner},
    )


if __name__ == "__main__":
    main()
