"""Seconds for several seeds in one run, against one run for each, compilation included."""

import time

from benchmarks.common import parser, record, trained


def seconds(*settings: str) -> float:
    began = time.monotonic()
    with trained(*settings):
        return time.monotonic() - began


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--num-seeds", type=int, default=4)
    arguments.add_argument("--steps", default="1e5")
    options = arguments.parse_args()
    budget = f"total_steps={options.steps}"
    together = seconds(budget, f"num_seeds={options.num_seeds}")
    apart = [seconds(budget, f"seed={seed}") for seed in range(options.num_seeds)]
    record(
        "members",
        {"steps": options.steps, "together_s": together, "apart_s": apart, "ratio": sum(apart) / together},
    )


if __name__ == "__main__":
    main()
