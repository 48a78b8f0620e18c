"""Steady steps/s and peak memory as each size grows tenfold, and on every compiled environment."""

from benchmarks.common import markdown, parser, record_row, recorded_rows
from benchmarks.costs import cells, measure

TENFOLD = {
    "env.map=5m": 60_000,
    "env.map=50m": 7_000,
    "env.map=5m num_seeds=10": 10_000,
    "env.map=5m replay.sequences=40960": 60_000,
    "env.map=5m algo.head.codes=80": 60_000,
    "env.map=5m algo=dave": 30_000,
    "env.map=5m algo=dave algo.samples=1000": 20_000,
    "env.map=5m preset=paper": 3_000,
    "env.map=5m preset=paper env.max_steps=1010": 3_000,
}
ENVIRONMENTS = {
    "env.map=3m env.engine=jaxmarl": 40_000,
    "env.map=smacv2_10_units": 30_000,
    "env.map=corridor": 30_000,
    "env=mpe": 30_000,
    "env=predator_prey algo=lsvq_maddpg": 60_000,
    "env=jaxmarl env.id=switch_riddle": 60_000,
    "env=matrix": 20_000,
    "env=matrix_multistep": 20_000,
}
GROUPS = {"tenfold": TENFOLD, "environments": ENVIRONMENTS}
"""The settings of each run, and steps enough for a few seconds."""


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--groups", nargs="*", choices=GROUPS, default=list(GROUPS))
    for group in arguments.parse_args().groups:
        for settings, steps in GROUPS[group].items():
            record_row("sizes", settings, measure(settings, steps))
    recorded = recorded_rows("sizes")
    rows = [[f"`{name}`", *cells(recorded[name])] for name in TENFOLD | ENVIRONMENTS if name in recorded]
    print(markdown([["", "Steps/s", "GFLOP/s", "GB"], *rows]))


if __name__ == "__main__":
    main()
