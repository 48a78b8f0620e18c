"""Seconds from process start to 80% wins, one seed a run: LSVQ-QMIX's defaults against JaxMARL's IPPO."""

import math
from statistics import median
from typing import Any

import numpy as np

from benchmarks.common import on_cpu, parser, record
from benchmarks.pictures import win_rate_picture
from benchmarks.race import CURVE, GOAL, PEERS, ours, theirs, to_goal

PICTURED = {"jaxlsvq": "LSVQ-QMIX, greedy", "retuned": "JaxMARL's IPPO, retuned, in training"}


def draw(runs: dict[str, list[dict[str, Any]]]) -> None:
    title = "2s3z on a CPU: each seed until it wins 80%"
    with win_rate_picture("race.png", title, "Seconds from process start") as axes:
        axes.axhline(100 * GOAL, color="grey", linestyle=":")
        for colour, (side, label) in enumerate(PICTURED.items()):
            for index, run in enumerate(runs[side]):
                seconds, won = np.array([point.split(":") for point in run[CURVE].split()], float).T
                axes.plot(seconds, 100 * won, f"C{colour}", label=None if index else label)


def main() -> None:
    arguments = parser(__doc__, peer=True, seeds=(0, 1, 2))
    arguments.add_argument("--map", default="2s3z")
    arguments.add_argument("--peers", nargs="+", choices=PEERS, default=["retuned"])
    arguments.add_argument("--cap", type=float, default=20, help="stop a peer at this multiple of our time")
    options = arguments.parse_args()
    runs: dict[str, list[dict[str, Any]]] = {side: [] for side in ("jaxlsvq", *options.peers)}
    for seed in options.seeds:
        runs["jaxlsvq"].append(our_run := to_goal(ours(options.map, seed)))
        for peer in options.peers:
            points = theirs(options.jaxmarl, peer, options.map, seed)
            runs[peer].append(to_goal(points, options.cap * our_run["seconds"]))
    medians = {side: median(run["seconds"] for run in each) for side, each in runs.items()}
    # A peer that was stopped counts as having won then, but a run of ours must really win.
    medians["jaxlsvq"] = median(run["seconds"] if run["reached"] else math.inf for run in runs["jaxlsvq"])
    sooner = {peer: medians[peer] / medians["jaxlsvq"] for peer in options.peers}
    record(
        f"time_to_win_{options.map}",
        {"seeds": options.seeds, **runs, "median_s": medians, "times_sooner": sooner},
    )
    if on_cpu() and options.map == "2s3z" and runs.keys() >= PICTURED.keys():
        draw(runs)


if __name__ == "__main__":
    main()
