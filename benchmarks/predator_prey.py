"""Greedy returns on predator-prey after 2M steps, with default settings. Other recorded rows are kept."""

from benchmarks.common import final_scores, markdown, parser, record_row, recorded_rows

EPISODES = 1000


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--algos", nargs="*", default=["maddpg", "lsvq_maddpg", "facmac"])
    arguments.add_argument("--predators", nargs="+", type=int, default=[3, 6, 9])
    arguments.add_argument("--num-seeds", type=int, default=2)
    options = arguments.parse_args()
    for predators in options.predators:
        for algo in options.algos:
            settings = (
                f"algo={algo} env=predator_prey env.predators={predators} num_seeds={options.num_seeds}"
            )
            returns = final_scores("return", EPISODES, *settings.split(), "total_steps=2e6")
            record_row("predator_prey", f"{predators} {algo}", {"return_by_seed": returns})
    rows = [
        [*label.split(), ", ".join(f"{each:.0f}" for each in row["return_by_seed"])]
        for label, row in recorded_rows("predator_prey").items()
    ]
    print(markdown([["Predators", "Algorithm", "Return, by seed"], *rows]))


if __name__ == "__main__":
    main()
