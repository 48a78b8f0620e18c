"""Seconds for 16 members in one sweep, against 16 runs one after another, compilation included."""

import time
from itertools import product
from statistics import mean

from benchmarks.common import parser, record_row, steady_rate, trained

RATES, SEEDS = ("3e-4", "5e-4", "1e-3", "2e-3"), 4


def measure(steps: int, *settings: str) -> tuple[float, float]:
    """The seconds of the whole run, and its steady steps a second."""
    began = time.monotonic()
    with trained(
        f"total_steps={steps}", f"log.every={steps // 5}", f"eval.every={steps}", *settings
    ) as folder:
        return time.monotonic() - began, steady_rate(folder)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--steps", type=float, nargs="+", default=(5e4, 5e5))
    for steps in map(int, arguments.parse_args().steps):
        seconds, rate = measure(steps, f"sweep.lr=[{','.join(RATES)}]", f"num_seeds={SEEDS}")
        each = (measure(steps, f"lr={lr}", f"seed={seed}") for lr, seed in product(RATES, range(SEEDS)))
        apart, rates = zip(*each, strict=True)
        figures = {"together_s": seconds, "apart_s": apart, "ratio": sum(apart) / seconds}
        record_row("members", f"{steps} steps", figures | {"steady_ratio": rate / mean(rates)})


if __name__ == "__main__":
    main()
