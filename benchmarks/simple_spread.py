"""Greedy return on simple_spread after 1M steps: the agents' mean reward, summed over 26 steps."""

from benchmarks.common import parser, peer_lines, record, scores, trained

STEPS, EPISODES, AGENTS = 1_000_000, 512, 3


def main() -> None:
    arguments = parser(__doc__, peer=True)
    arguments.add_argument("--algos", nargs="+", default=["lsvq_qmix", "qmix"])
    arguments.add_argument("--num-seeds", type=int, default=2)
    options = arguments.parse_args()
    returns = {}
    for algo in options.algos:
        with trained(
            f"algo={algo}", "env=mpe", f"total_steps={STEPS}", f"num_seeds={options.num_seeds}"
        ) as folder:
            returns[algo] = [row["return"] for row in scores(folder, EPISODES)]
    last_lines = (
        list(peer_lines(options.jaxmarl, "qmix_mpe", {"TOTAL_TIMESTEPS": STEPS, "SEED": seed}))[-1]
        for seed in range(options.num_seeds)
    )
    # JaxMARL logs each agent's return multiplied by the number of agents.
    returns["jaxmarl_qmix"] = [line["test_returned_episode_returns"] / AGENTS for line in last_lines]
    record("simple_spread", {"steps": STEPS, "episodes": EPISODES, "returns_by_seed": returns})


if __name__ == "__main__":
    main()
