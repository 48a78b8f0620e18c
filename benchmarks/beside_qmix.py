"""What LSVQ and DAVE cost: steps/s on MMM2 beside QMIX's, and DAVE's peak memory on 27m_vs_30m."""

import resource
from statistics import median

from benchmarks.common import parser, record, steady_rate, trained

EXPLORING = "algo=dave algo.novelty.start=0.5 algo.novelty.steps=1e6"
TIMED = {
    "qmix": "algo=qmix total_steps=8e4 log.every=5e3",
    "lsvq_qmix": "algo=lsvq_qmix total_steps=8e4 log.every=5e3",
    "dave, lambda 0": "algo=dave total_steps=3e4 log.every=5e3",
    "dave, lambda 0.5": f"{EXPLORING} total_steps=14e3 log.every=2e3",
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--repeats", type=int, default=2)
    options = arguments.parse_args()
    # First, because the system keeps only the peak of all finished children.
    with trained(*EXPLORING.split(), "env.map=27m_vs_30m", "total_steps=8e3", "log.every=1e3") as folder:
        peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
        large = {"peak_gb": peak_gb, "steps_per_s": steady_rate(folder)}
    rates: dict[str, list[float]] = {name: [] for name in TIMED}
    for _ in range(options.repeats):
        for name, settings in TIMED.items():
            with trained(*settings.split(), "env.map=MMM2", "num_seeds=2", "eval.every=1e6") as folder:
                rates[name].append(steady_rate(folder))
    ratios = {name: median(each) / median(rates["qmix"]) for name, each in rates.items()}
    record("beside_qmix", {"mmm2_steps_per_s": rates, "mmm2_ratio_to_qmix": ratios, "27m_vs_30m": large})


if __name__ == "__main__":
    main()
