"""Steady steps/s on the same work: our QMIX with two seeds, against JaxMARL's at its best in one process."""

from contextlib import closing
from itertools import dropwhile, islice
from pathlib import Path
from statistics import median

from benchmarks.common import parser, peer_lines, record, steady_rate, trained

TIMED_ROLLOUTS = 12
PEER = {
    "HIDDEN_SIZE": 64,
    "MIXER_EMBEDDING_DIM": 32,
    "MIXER_HYPERNET_HIDDEN_DIM": 64,
    "BUFFER_SIZE": 512,
    "TEST_DURING_TRAINING": False,
}
WIDE_VECTORS = {"XLA_FLAGS": "--xla_cpu_prefer_vector_width=512"}
PEER_VARIANTS = {
    "one seed": (1, {}),
    "one seed, 512-bit vectors": (1, WIDE_VECTORS),
    # With only as many threads as two cores, its two-seed run hangs.
    "two seeds, 512-bit vectors": (2, WIDE_VECTORS | {"PJRT_NPROC": "4"}),
}


def ours(map_name: str) -> float:
    with trained("+experiment=same_work", f"env.map={map_name}", "total_steps=8e4") as folder:
        return steady_rate(folder)


def theirs(checkout: Path, map_name: str, seeds: int, variables: dict[str, str]) -> float:
    """Steps of all its seeds over the wall time, once it has begun to learn; 0 if it hangs."""
    with closing(
        peer_lines(checkout, "qmix", PEER | {"MAP_NAME": map_name, "NUM_SEEDS": seeds}, variables)
    ) as lines:
        timed = list(
            islice(dropwhile(lambda line: not line["grad_steps"], lines), seeds * TIMED_ROLLOUTS + 1)
        )
    if len(timed) <= seeds * TIMED_ROLLOUTS:
        return 0
    return seeds * (timed[-1]["env_step"] - timed[0]["env_step"]) / (timed[-1]["wall_s"] - timed[0]["wall_s"])


def main() -> None:
    arguments = parser(__doc__, peer=True)
    arguments.add_argument("--map", default="2s3z")
    options = arguments.parse_args()
    our_rates, their_rates = [], {}
    for name, (seeds, variables) in PEER_VARIANTS.items():
        our_rates.append(ours(options.map))
        their_rates[name] = theirs(options.jaxmarl, options.map, seeds, variables)
    ratio = median(our_rates) / max(their_rates.values())
    record(
        f"same_work_{options.map}",
        {"jaxlsvq_steps_per_s": our_rates, "jaxmarl_steps_per_s": their_rates, "ratio": ratio},
    )


if __name__ == "__main__":
    main()
