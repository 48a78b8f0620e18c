"""MAPPO on 2s3z at the sizes of JaxMARL's, beside it: steady steps/s, and the win rate at the end."""

from contextlib import closing
from pathlib import Path
from statistics import mean, median

from benchmarks.common import metrics, parser, peer_lines, record, steady_rate, trained

ROLLOUT = 128 * 128
LAST_ROLLOUTS = 4
"""Both sides' win rates are those of their exploring episodes in this many last rollouts."""


def ours(seed: int, steps: int) -> dict[str, float]:
    settings = (
        f"+experiment=mappo_same_size seed={seed} total_steps={steps} log.every={ROLLOUT} eval.every=1e9"
    )
    with trained(*settings.split()) as folder:
        return {
            "steps_per_s": steady_rate(folder),
            "win_rate": mean(line["train/win_rate"] for line in metrics(folder)[-LAST_ROLLOUTS:]),
            "greedy_win_rate": metrics(folder)[-1]["eval/win_rate"],
        }


def theirs(checkout: Path, seed: int, steps: int) -> dict[str, float]:
    """As shipped, but for a learning rate that decays over this budget."""
    with closing(peer_lines(checkout, "mappo", {"SEED": seed, "TOTAL_TIMESTEPS": steps})) as logged:
        lines = list(logged)
    return {
        "steps_per_s": ROLLOUT * (len(lines) - 2) / (lines[-1]["wall_s"] - lines[1]["wall_s"]),
        "win_rate": mean(line["win_rate"] for line in lines[-LAST_ROLLOUTS:]),
    }


def main() -> None:
    arguments = parser(__doc__, peer=True, seeds=(0, 1, 2))
    arguments.add_argument("--steps", type=lambda text: int(float(text)), default=2_000_000)
    options = arguments.parse_args()
    runs = [
        (ours(seed, options.steps), theirs(options.jaxmarl, seed, options.steps)) for seed in options.seeds
    ]
    sides = dict(zip(("jaxlsvq", "jaxmarl"), zip(*runs, strict=True), strict=True))
    own_rate, their_rate = (median(run["steps_per_s"] for run in each) for each in sides.values())
    record("mappo", {"steps": options.steps, "seeds": options.seeds, **sides, "ratio": own_rate / their_rate})


if __name__ == "__main__":
    main()
