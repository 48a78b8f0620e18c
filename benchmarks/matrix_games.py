"""The share of seeds at each final payoff, for every algorithm on every matrix game.

Each cell is one run of all its seeds. Cells that are not asked for keep their recorded results.
"""

import json
import tempfile
from collections import Counter
from typing import Any

import numpy as np

from benchmarks.common import COLD, markdown, metrics, parser, record_row, recorded_rows, trained
from jaxlsvq.config_files import choices
from jaxlsvq.envs import make_env
from jaxlsvq.envs.matrix import MatrixGame
from jaxlsvq.runs.compose import compose_settings
from jaxlsvq.runs.devices import usable_cores
from jaxlsvq.settings import Settings
from jaxlsvq.settings.algo import DaveSettings, MappoSettings


def shuffled(rows: int, columns: int) -> str:
    """The numbers from 1 up in random order: one best cell, a runner-up just behind it, and no pattern."""
    cells = np.random.default_rng([rows, columns]).permutation(rows * columns) + 1
    return json.dumps(cells.reshape(rows, columns).tolist(), separators=(",", ":"))


SLIDES = {
    **{f"I,k={k}": f"env=matrix env.game=I env.k={k}" for k in (0, 6, 7.5)},
    **{f"II,k={k}": f"env=matrix env.game=II env.k={k}" for k in (0, 25, 100)},
    "multi-step": "env=matrix_multistep",
}
UNTUNED_TABLES = {
    "climbing": "[[11,-30,0],[-30,7,6],[0,0,5]]",
    "costs": "[[-900,-950,-100,-800],[-200,-150,-990,-300]]",
    **{f"{rows}x{columns}": shuffled(rows, columns) for rows, columns in ((4, 3), (4, 4), (6, 6))},
}
"""These played no part in choosing any setting."""
UNTUNED = {name: f"env=matrix env.payoff={table}" for name, table in UNTUNED_TABLES.items()}
GAMES = SLIDES | UNTUNED


def regime(settings: Settings) -> str:
    if isinstance(settings.algo, DaveSettings):
        return f"λ {settings.algo.novelty.start:g} → 0"
    if isinstance(settings.algo, MappoSettings):
        return "its policy"
    start, end = settings.epsilon.start, settings.epsilon.end
    return f"ε = {start:g}" if start == end else f"ε {start:g} → {end:g}"


def run_cell(game: str, arguments: list[str], variables: dict[str, str]) -> None:
    settings = compose_settings(arguments)
    env = make_env(settings.env)
    assert isinstance(env, MatrixGame)
    with trained(*arguments, variables=variables) as folder:
        last = {line["member"]: line for line in metrics(folder)}.values()
    payoffs = Counter(round(line["eval/return"], 2) for line in last)
    figures = {
        "optimum": env.first_step_values(gamma=1).max(),
        "seeds_by_payoff": {f"{payoff:g}": count for payoff, count in sorted(payoffs.items(), reverse=True)},
        "seconds": round(max(line["wall_s"] for line in last)),
        "cores": usable_cores(),
    }
    record_row("matrix_games", f"{settings.algo.name}|{regime(settings)}|{game}", figures)


def shares(cell: dict[str, Any]) -> str:
    """Payoffs from the best down, each with its percentage of seeds. The optimum is bold."""
    counts = cell["seeds_by_payoff"]
    texts = {
        payoff: f"{payoff}: {100 * count / sum(counts.values()):.0f}" for payoff, count in counts.items()
    }
    return "<br>".join(
        f"**{text}**" if float(key) == cell["optimum"] else text for key, text in texts.items()
    )


def print_table(games: list[str]) -> None:
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for label, cell in recorded_rows("matrix_games").items():
        algo, exploring, game = label.split("|")
        if game in games:
            rows.setdefault((f"`{algo}`", exploring), {})[game] = shares(cell)
    body = [[*labels, *(cells.get(game, "") for game in games)] for labels, cells in rows.items()]
    print(markdown([["Algorithm", "Exploration", *(game.replace(",", ", ") for game in games)], *body]))
    print()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--algos", nargs="*", choices=choices("algo"), default=choices("algo"))
    arguments.add_argument("--games", nargs="+", choices=GAMES, default=list(SLIDES))
    arguments.add_argument("--num-seeds", type=int, default=100)
    arguments.add_argument("--final-epsilon", type=float, help="let ε fall to this, in a row of its own")
    options = arguments.parse_args()
    falling = [] if options.final_epsilon is None else [f"epsilon.end={options.final_epsilon}"]
    for algo in options.algos:
        # An algorithm's first game compiles everything, as a user's would. Its others share what they can.
        with tempfile.TemporaryDirectory() as cache:
            for game in options.games:
                settings = f"algo={algo} {GAMES[game]} num_seeds={options.num_seeds}".split()
                run_cell(game, settings + falling, COLD | {"JAX_COMPILATION_CACHE_DIR": cache})
    for games in (list(SLIDES)[:-1], ["multi-step"], list(UNTUNED)):
        print_table(games)


if __name__ == "__main__":
    main()
