"""Greedy win rates at the final checkpoint, with default settings. Other recorded rows are kept."""

from benchmarks.common import final_scores, markdown, parser, record_row, recorded_rows
from jaxlsvq.config_files import choices

EPISODES = 1000
DAVES = ("dave", "lsvq_dave")
JOBS = {"3m": (1_000_000, choices("algo")), "2s3z": (2_000_000, DAVES), "3s5z": (2_000_000, DAVES)}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--maps", nargs="*", choices=JOBS, default=list(JOBS))
    arguments.add_argument("--algos", nargs="+", help="default: those that the docs report on each map")
    arguments.add_argument("--num-seeds", type=int, default=2)
    options = arguments.parse_args()
    for name in options.maps:
        steps, algos = JOBS[name]
        for algo in options.algos or algos:
            settings = f"algo={algo} env.map={name} total_steps={steps} num_seeds={options.num_seeds}"
            rates = final_scores("win_rate", EPISODES, *settings.split())
            record_row("win_rates", f"{name} {algo}", {"steps": steps, "win_rate_by_seed": rates})
    rows = [
        [*label.split(), f"{row['steps']:,}", ", ".join(f"{rate:.1%}" for rate in row["win_rate_by_seed"])]
        for label, row in recorded_rows("win_rates").items()
    ]
    print(markdown([["Map", "Algorithm", "Steps", "Wins, by seed"], *rows]))


if __name__ == "__main__":
    main()
