"""Seconds for 16 members in one sweep, against 16 runs one after another, compilation included.

Each side starts with an empty compilation cache, so of the separate runs only the first compiles.
"""

import tempfile
import time
from itertools import product
from statistics import mean

from benchmarks.common import cached_in, parser, record_row, steady_rate, trained

RATES, SEEDS = ("3e-4", "5e-4", "1e-3", "2e-3"), 4


def measure(steps: int, cache: str, *settings: str) -> tuple[float, float]:
    """The seconds of the whole run, and its steady steps a second."""
    began = time.monotonic()
    with trained(
        f"total_steps={steps}",
        f"log.every={steps // 5}",
        f"eval.every={steps}",
        *settings,
        variables=cached_in(cache),
    ) as folder:
        return time.monotonic() - began, steady_rate(folder)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--steps", type=float, nargs="+", default=(5e4, 3e5))
    for steps in map(int, arguments.parse_args().steps):
        with tempfile.TemporaryDirectory() as cache:
            seconds, rate = measure(steps, cache, f"sweep.lr=[{','.join(RATES)}]", f"num_seeds={SEEDS}")
            each = (
                measure(steps, cache, f"lr={lr}", f"seed={seed}") for lr, seed in product(RATES, range(SEEDS))
            )
            apart, rates = zip(*each, strict=True)
        figures = {"together_s": seconds, "apart_s": apart, "ratio": sum(apart) / seconds}
        record_row("members", f"{steps} steps", figures | {"steady_ratio": rate / mean(rates)})


if __name__ == "__main__":
    main()
