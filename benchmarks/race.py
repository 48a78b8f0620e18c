"""Win rate against seconds from process start, for LSVQ-QMIX's defaults and for JaxMARL's recurrent IPPO."""

import math
from collections import deque
from collections.abc import Generator
from contextlib import closing
from itertools import batched
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import numpy as np

from benchmarks.common import our_lines, peer_lines

GOAL = 0.8
CURVE = "seconds and win rate"
BUDGET = 3_000_000
PEER_WINDOW = 16_384
"""The steps over which the peer's win rate is averaged."""

RETUNED = {
    "GRU_HIDDEN_DIM": 64,
    "FC_DIM_SIZE": 64,
    "NUM_ENVS": 64,
    "NUM_STEPS": 32,
    "UPDATE_EPOCHS": 2,
    "NUM_MINIBATCHES": 2,
    "CLIP_EPS": 0.2,
    "TOTAL_TIMESTEPS": BUDGET,
}
PEERS: dict[str, dict[str, Any]] = {
    "shipped": {"NUM_ENVS": 128, "NUM_STEPS": 128},
    "retuned": RETUNED,
    "retuned_entropy": RETUNED | {"ENT_COEF": 0.002},
    "retuned_epochs": RETUNED | {"UPDATE_EPOCHS": 4, "LR": 2e-3},
    "retuned_envs": RETUNED | {"NUM_ENVS": 128, "NUM_MINIBATCHES": 4},
}


class Point(NamedTuple):
    """`steps` are those of each member, and `win_rate` is the members' mean."""

    seconds: float
    steps: float
    win_rate: float


def ours(map_name: str, seed: int, members: int = 1) -> Generator[Point]:
    """Greedy evaluations of 128 episodes, every 25,000 steps."""
    settings = f"env.map={map_name} seed={seed} num_seeds={members} total_steps={BUDGET}"
    with closing(our_lines(*settings.split(), "eval.every=25000", "eval.episodes=128")) as logged:
        for lines in batched(logged, members, strict=True):
            steps, won = (mean(line[name] for line in lines) for name in ("env_steps", "eval/win_rate"))
            yield Point(lines[-1]["wall_s"], steps, won)


def theirs(checkout: Path, peer: str, map_name: str, seed: int, members: int = 1) -> Generator[Point]:
    """Its training win rate, the only one that it logs."""
    settings: dict[str, Any] = PEERS[peer] | {"MAP_NAME": map_name, "SEED": seed, "NUM_SEEDS": members}
    window = PEER_WINDOW // (settings["NUM_ENVS"] * settings["NUM_STEPS"])
    recent: deque[float] = deque(maxlen=window * members)
    with closing(peer_lines(checkout, "ippo", settings)) as logged:
        for count, lines in enumerate(batched(logged, members, strict=False), 1):
            recent.extend(line["win_rate"] for line in lines)
            if count >= window:
                yield Point(lines[-1]["wall_s"], lines[-1]["env_step"], np.nanmean(recent).item())


def to_goal(points: Generator[Point], cap_s: float = math.inf) -> dict[str, Any]:
    """Stop the run at the goal or the cap. If it has not `reached` the goal, `seconds` is a lower bound."""
    curve = []
    with closing(points):
        for point in points:
            curve.append(point)
            if point.win_rate >= GOAL or point.seconds > cap_s:
                break
    first, last = curve[0], curve[-1]
    thinned = curve[:: -max(len(curve) // 30, 1)][::-1]
    return {
        "reached": last.win_rate >= GOAL,
        "seconds": round(last.seconds, 1),
        "steps": round(last.steps),
        "win_rate": round(last.win_rate, 3),
        "member_steps_per_s": round((last.steps - first.steps) / (last.seconds - first.seconds or math.inf)),
        CURVE: " ".join(f"{each.seconds:.1f}:{each.win_rate:.2f}" for each in thinned),
    }
