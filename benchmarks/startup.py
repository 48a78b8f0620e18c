"""Seconds from the command to the first rollout's metrics, on the same work: our QMIX and JaxMARL's."""

import tempfile
from collections.abc import Generator
from contextlib import closing
from statistics import median

from benchmarks.common import cached_in, our_lines, parser, peer_lines, record
from benchmarks.same_work import PEER

OURS = "+experiment=same_work", "env.map=2s3z", "num_seeds=1", "log.every=1"


def first_line_s(lines: Generator[dict[str, float]]) -> float:
    with closing(lines):
        return next(lines)["wall_s"]


def main() -> None:
    arguments = parser(__doc__, peer=True)
    arguments.add_argument("--repeats", type=int, default=3)
    options = arguments.parse_args()
    seconds: dict[str, list[float]] = {"cold": [], "warm": [], "jaxmarl": []}
    for _ in range(options.repeats):
        with tempfile.TemporaryDirectory() as cache:
            for side in ("cold", "warm"):
                seconds[side].append(first_line_s(our_lines(*OURS, variables=cached_in(cache))))
        seconds["jaxmarl"].append(
            first_line_s(peer_lines(options.jaxmarl, "qmix", PEER | {"MAP_NAME": "2s3z"}))
        )
    shares = {side: median(seconds[side]) / median(seconds["jaxmarl"]) for side in ("cold", "warm")}
    record("startup", {"seconds": seconds, "share_of_jaxmarl": shares})


if __name__ == "__main__":
    main()
