"""Seconds from process start to 80% wins, one seed a run: LSVQ-QMIX's defaults against JaxMARL's IPPO."""

import math
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.common import on_cpu, parser, record, recorded_rows
from benchmarks.pictures import win_rate_picture
from benchmarks.race import CURVE, GOAL, PEERS, ours, theirs, to_goal
from jaxlsvq.envs.battle.maps import STOCK_MAPS

CONTESTED = ("2s3z", "3s5z", "3s_vs_5z")
"""The maps on which the peer gets several settings."""

PICTURED = {"jaxlsvq": "LSVQ-QMIX, greedy", "retuned": "JaxMARL's IPPO, retuned, in training"}


type Runs = dict[str, list[dict[str, Any]]]
"""Each side's runs, by seed."""


def draw(runs: Runs) -> None:
    title = "2s3z on a CPU: each seed until it wins 80%"
    with win_rate_picture("race.png", title, "Seconds from process start") as axes:
        axes.axhline(100 * GOAL, color="grey", linestyle=":")
        for colour, (side, label) in enumerate(PICTURED.items()):
            for index, run in enumerate(runs[side]):
                seconds, won = np.array([point.split(":") for point in run[CURVE].split()], float).T
                axes.plot(seconds, 100 * won, f"C{colour}", label=None if index else label)


def cap(map_name: str, peer: str) -> float:
    """The multiple of our time at which a peer is stopped: just past the ratio that we aim for."""
    if map_name == "2s3z" and peer in ("shipped", "retuned"):
        return 15.5
    return 2.1 if map_name in CONTESTED else 1


def race(checkout: Path, map_name: str, seeds: list[int], limit_s: float, reused: Runs) -> dict[str, Any]:
    """The retuned peer runs after each of our seeds. Its other settings try the first, or all if they win."""
    runs: Runs = reused | {"jaxlsvq": [], "retuned": []}

    def run_peer(peer: str, seed: int, our_s: float) -> bool:
        run = to_goal(theirs(checkout, peer, map_name, seed), cap(map_name, peer) * our_s)
        runs.setdefault(peer, []).append(run)
        return run["reached"]

    def median_s(side: str) -> float:
        return median(run["seconds"] for run in runs[side])

    for seed in seeds:
        runs["jaxlsvq"].append(our_run := to_goal(ours(map_name, seed), limit_s))
        run_peer("retuned", seed, our_run["seconds"])
    our_s = median_s("jaxlsvq")
    for peer in [peer for peer in PEERS if map_name in CONTESTED and peer not in runs]:
        if run_peer(peer, seeds[0], our_s) and peer != "shipped":
            for seed in seeds[1:]:
                run_peer(peer, seed, our_s)
    # A peer that was stopped counts as having won then, but we must really win.
    won = sum(run["reached"] for run in runs["jaxlsvq"]) > len(seeds) / 2
    sooner = {side: median_s(side) / our_s for side in runs if won and side != "jaxlsvq"}
    medians = {side: median_s(side) for side in runs}
    return {"seeds": seeds, **runs, "median_s": medians, "times_sooner": sooner}


def main() -> None:
    arguments = parser(__doc__, peer=True, seeds=(0, 1, 2))
    arguments.add_argument("--maps", nargs="+", choices=STOCK_MAPS, default=CONTESTED)
    arguments.add_argument("--limit", type=float, default=math.inf, help="stop ours after these seconds")
    arguments.add_argument(
        "--reuse", action="store_true", help="keep the recorded runs of all but the retuned peer"
    )
    options = arguments.parse_args()
    for name in options.maps:
        recorded = recorded_rows(f"time_to_win_{name}") if options.reuse else {}
        reused = {peer: recorded[peer] for peer in PEERS if peer in recorded}
        figures = race(options.jaxmarl, name, options.seeds, options.limit, reused)
        record(f"time_to_win_{name}", figures)
        if on_cpu() and name == "2s3z":
            draw(figures)


if __name__ == "__main__":
    main()
