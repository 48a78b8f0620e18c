"""What LSVQ and DAVE cost: steps/s on MMM2 beside QMIX's, and DAVE's peak memory on 27m_vs_30m."""

import resource
import time
from collections.abc import Iterator

import jax
import numpy as np

from benchmarks.common import parser, record, steady_rate, trained
from jaxlsvq.runs.compose import compose_settings
from jaxlsvq.runs.program import Program
from jaxlsvq.settings.fields import MAX_STEPS

EXPLORING = "algo=dave algo.novelty.start=0.5 algo.novelty.steps=1e6"
TIMED = {
    "qmix": "algo=qmix",
    "lsvq_qmix": "algo=lsvq_qmix",
    "dave, lambda 0": "algo=dave",
    "dave, lambda 0.5": EXPLORING,
}
ROLLOUTS_A_TURN = 2
"""A machine's speed drifts by more than these differ, so they take short turns."""


def turns(settings: str) -> Iterator[float]:
    """The steps a second of each turn of one run, from after its first updates."""
    program = Program(compose_settings([*settings.split(), "env.map=MMM2", "num_seeds=2"]))
    state = program.init()
    while not np.all(state.weights.updates):
        state = program.chunk(state, MAX_STEPS, 1)
    while True:
        before, began = int(np.sum(state.env_steps)), time.monotonic()
        state = jax.block_until_ready(program.chunk(state, MAX_STEPS, ROLLOUTS_A_TURN))
        seconds = time.monotonic() - began
        yield (int(np.sum(state.env_steps)) - before) / seconds


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--turns", type=int, default=30)
    options = arguments.parse_args()
    with trained(*EXPLORING.split(), "env.map=27m_vs_30m", "total_steps=8e3", "log.every=1e3") as folder:
        peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
        large = {"peak_gb": peak_gb, "steps_per_s": steady_rate(folder)}
    runs = list(map(turns, TIMED.values()))
    rates = np.array([[next(run) for run in runs] for _ in range(options.turns)])
    quartiles = {
        name: dict(zip(TIMED, np.percentile(each, [25, 50, 75], axis=0).T.round(3).tolist(), strict=True))
        for name, each in {"mmm2_steps_per_s": rates, "mmm2_ratio_to_qmix": rates / rates[:, :1]}.items()
    }
    record("beside_qmix", {"turns": options.turns, "quartiles": quartiles, "27m_vs_30m": large})


if __name__ == "__main__":
    main()
