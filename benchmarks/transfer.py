"""Policies trained on our simulator, scored on it and on JaxMARL's."""

from benchmarks.common import parser, record, scores, trained

EPISODES = 2000


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--maps", nargs="+", default=["2s3z", "3s_vs_5z", "5m_vs_6m", "smacv2_5_units"])
    arguments.add_argument(
        "--steps", default="3e5", help="a short run leaves win rates mid-range, where gaps show"
    )
    options = arguments.parse_args()
    figures = {}
    for name in options.maps:
        with trained(f"env.map={name}", f"total_steps={options.steps}") as folder:
            (native,), (jaxmarl,) = (
                scores(folder, EPISODES, f"env.engine={engine}") for engine in ("native", "jaxmarl")
            )
        figures[name] = {
            score: {"native": native[score], "jaxmarl": jaxmarl[score]} for score in ("win_rate", "return")
        }
    record("transfer", {"steps": options.steps, "episodes": EPISODES, **figures})


if __name__ == "__main__":
    main()
