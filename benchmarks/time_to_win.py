"""Seconds from process start to 80% wins, one seed a run: LSVQ-QMIX's defaults against JaxMARL's IPPO."""

from statistics import median
from typing import Any

from benchmarks.common import parser, record
from benchmarks.race import PEERS, ours, theirs, to_goal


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
    sooner = {peer: medians[peer] / medians["jaxlsvq"] for peer in options.peers}
    record(
        f"time_to_win_{options.map}",
        {"seeds": options.seeds, **runs, "median_s": medians, "times_sooner": sooner},
    )


if __name__ == "__main__":
    main()
