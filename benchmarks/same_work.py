"""Steady steps/s on the same work: our QMIX with one seed and with two, against JaxMARL's at its best."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import dropwhile, islice
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import parser, peer_lines, record, steady_rate, trained
from benchmarks.costs import learning_mflop
from jaxlsvq.runs.compose import compose_settings
from jaxlsvq.runs.program import Program

TIMED_ROLLOUTS = 12
PEER = {
    "HIDDEN_SIZE": 64,
    "MIXER_EMBEDDING_DIM": 32,
    "MIXER_HYPERNET_HIDDEN_DIM": 64,
    "BUFFER_SIZE": 512,
    "TEST_DURING_TRAINING": False,
}
WIDE_VECTORS = {"XLA_FLAGS": "--xla_cpu_prefer_vector_width=512"}
# With only as many threads as two cores, its two-seed run hangs.
MORE_THREADS = {"PJRT_NPROC": "4"}


def ours(settings: list[str], seeds: int) -> float:
    with trained(
        *settings, f"num_seeds={seeds}", f"total_steps={56_000 // seeds}", "log.every=4e3"
    ) as folder:
        return steady_rate(folder)


def theirs(
    checkout: Path, map_name: str, seeds: int, variables: dict[str, str], core: int | None = None
) -> float:
    """Steps of all its seeds over the wall time, once it has begun to learn; 0 if it hangs."""
    settings = PEER | {"MAP_NAME": map_name, "NUM_SEEDS": seeds}
    with closing(peer_lines(checkout, "qmix", settings, variables, core)) as lines:
        timed = list(
            islice(dropwhile(lambda line: not line["grad_steps"], lines), seeds * TIMED_ROLLOUTS + 1)
        )
    if len(timed) <= seeds * TIMED_ROLLOUTS:
        return 0
    return seeds * (timed[-1]["env_step"] - timed[0]["env_step"]) / (timed[-1]["wall_s"] - timed[0]["wall_s"])


def peak_gflops(size: int = 2048) -> float:
    """The best of several large float32 matrix products, on all cores."""
    matrix, seconds = np.ones((size, size), np.float32), []
    for _ in range(10):
        began = time.perf_counter()
        np.matmul(matrix, matrix)
        seconds.append(time.perf_counter() - began)
    return 2 * size**3 / min(seconds) / 1e9


def main() -> None:
    arguments = parser(__doc__, peer=True)
    arguments.add_argument("--map", default="2s3z")
    options = arguments.parse_args()
    settings = ["+experiment=same_work", f"env.map={options.map}"]
    peer = partial(theirs, options.jaxmarl, options.map)
    rates = {
        1: (ours(settings, 1), max(peer(1, {}), peer(1, WIDE_VECTORS))),
        2: (ours(settings, 2), peer(2, WIDE_VECTORS | MORE_THREADS)),
    }
    cores = psutil.Process().cpu_affinity()
    with ThreadPoolExecutor(len(cores)) as pool:
        pinned = sum(pool.map(partial(peer, 1, WIDE_VECTORS), cores))
    gflops, mflop = peak_gflops(), learning_mflop(Program(compose_settings(settings)))
    best = max(their_rate for _, their_rate in rates.values())
    by_seeds = {
        f"{seeds} seed(s)": {
            "jaxlsvq_steps_per_s": our_rate,
            "jaxmarl_steps_per_s": their_rate,
            "times_its_best": our_rate / best,
            "share_of_limit": our_rate * mflop / 1e3 / gflops,
        }
        for seeds, (our_rate, their_rate) in rates.items()
    }
    limit = {"peak_gflops": gflops, "mflop_per_step": mflop}
    record(f"same_work_{options.map}", {**by_seeds, "jaxmarl_a_process_a_core": pinned, **limit})


if __name__ == "__main__":
    main()
