"""The tables, curves and verdicts of docs/results.md, from the kept results."""

import re
from itertools import groupby
from pathlib import Path
from statistics import mean, stdev

import numpy as np

from benchmarks.common import markdown
from benchmarks.suite.cells import Cell, Result, finished
from benchmarks.suite.claims import Claim, overall, verdicts
from benchmarks.suite.tables import Table
from jaxlsvq.analysis.curves import save_curves
from jaxlsvq.analysis.studies import Curve, Study

MARKER = "<!-- python -m benchmarks.suite writes the rest. -->"
HEAD = ["Task", "Method", "Steps", "Mean ± SD", "By seed", "Mean of curve", "On JaxMARL"]
SUBTASK_COLUMNS = {"perplexity": "Subtasks in use", "switch_rate": "Switch rate"}

type Done = dict[Cell, list[Result]]


def write_report(tables: dict[str, Table], page: Path) -> None:
    parts, unfinished = [], []
    for name, table in tables.items():
        done = {
            cell: list(seeds.values()) for cell in table.cells if len(seeds := finished(cell)) == cell.seeds
        }
        if len(done) < len(table.cells):
            unfinished.append(f"`{name}` ({len(done)} of {len(table.cells)})")
        if done:
            picture = Path("results", f"{name}.png")
            _draw(done, page.parent / picture)
            parts += [
                f"## {table.title}: `{name}`",
                "\n".join(_line(claim, _pairs(claim, table, done), done) for claim in table.claims),
                _table(done),
                f"![Greedy score against steps]({picture})",
            ]
    if unfinished:
        parts += ["## Unfinished tables", f"Cells finished: {', '.join(unfinished)}."]
    introduction = page.read_text(encoding="utf-8").partition(MARKER)[0]
    page.write_text(introduction + "\n\n".join([MARKER, *filter(None, parts)]) + "\n", encoding="utf-8")


def _pairs(claim: Claim, table: Table, done: Done) -> list[tuple[Cell, Cell]]:
    """The method's cell beside each rival's, or none while any of them is unfinished."""
    cells = {(cell.task, cell.method): cell for cell in table.cells}
    pairs = [(cells[cell.task, claim.method], cell) for cell in table.cells if cell.method in claim.rivals]
    return pairs if all(cell in done for pair in pairs for cell in pair) else []


def _line(claim: Claim, pairs: list[tuple[Cell, Cell]], done: Done) -> str:
    """A claim about scores is judged at the end of training, and again over the whole curve."""
    if not pairs:
        return f"- {claim.text}: not measured."
    line = f"- {claim.text}: {_judged(claim, pairs, done)}."
    if claim.measure != "final":
        return line
    return f"{line} Over the curve: {_judged(claim._replace(measure='mean_of_curve'), pairs, done)}."


def _judged(claim: Claim, pairs: list[tuple[Cell, Cell]], done: Done) -> str:
    measures = [
        (_values(done[ours], claim.measure), _values(done[rival], claim.measure)) for ours, rival in pairs
    ]
    if any(len(side) < 2 for pair in measures for side in pair):
        return "too few seeds have a score"
    found = dict(zip((rival for _, rival in pairs), verdicts(claim, measures), strict=True))
    decided = [
        f"{truth} against {_named(rivals)}"
        for verdict, truth in {"holds": "true", "does not hold": "false"}.items()
        if 0 < len(rivals := [cell for cell in found if found[cell] == verdict]) < len(found)
    ]
    return f"**{overall(list(found.values()))}**" + f" ({'; '.join(decided)})" * bool(decided)


def _named(cells: list[Cell]) -> str:
    return " and ".join(
        f"{', '.join(f'`{_short(cell.method)}`' for cell in group)} on {_short(task)}"
        for task, group in groupby(cells, lambda cell: cell.task)
    )


def _values(seeds: list[Result], name: str) -> list[float]:
    """A team that diverged wins nothing, and has no other measure."""
    lost = 0.0 if name == "final" and seeds[0]["metric"] == "win_rate" else None
    values = (lost if seed["final"] is None else _measure(seed, name) for seed in seeds)
    return [value for value in values if value is not None]


def _measure(seed: Result, name: str) -> float | None:
    return mean(score for _, score in seed["curve"]) if name == "mean_of_curve" else seed.get(name)


def _table(done: Done) -> str:
    """Without the columns that no cell fills."""
    columns = zip([*HEAD, *SUBTASK_COLUMNS.values()], *(_row(*each) for each in done.items()), strict=True)
    return markdown(
        [list(row) for row in zip(*(column for column in columns if any(column[1:])), strict=True)]
    )


def _row(cell: Cell, seeds: list[Result]) -> list[str]:
    scale = 100 if seeds[0]["metric"] == "win_rate" else 1

    def shown(values: list[float]) -> str:
        return f"{scale * mean(values):.1f}" if values else ""

    finals, subtasks = _values(seeds, "final"), (_values(seeds, name) for name in SUBTASK_COLUMNS)
    return [
        _short(cell.task),
        f"`{_short(cell.method)}`",
        f"{seeds[0]['steps'] / 1e6:g}M",
        shown(finals) + (f" ± {scale * stdev(finals):.1f}" if len(finals) > 1 else ""),
        ", ".join("diverged" if seed["final"] is None else shown([seed["final"]]) for seed in seeds),
        shown(_values(seeds, "mean_of_curve")),
        shown(_values(seeds, "final_on_jaxmarl")),
        *(f"{mean(values):.2f}" if values else "" for values in subtasks),
    ]


def _draw(done: Done, path: Path) -> None:
    studies = [
        Study(
            _short(cell.task),
            _short(cell.method),
            f"eval/{seeds[0]['metric']}",
            [Curve(*np.array(seed["curve"], float).T) for seed in seeds if seed["curve"]],
            sum(seed["final"] is None for seed in seeds),
        )
        for cell, seeds in done.items()
        if any(seed["curve"] for seed in seeds)
    ]
    path.parent.mkdir(exist_ok=True)
    save_curves(sorted(studies, key=lambda study: study.task), path)


def _short(settings: str) -> str:
    return re.sub(r"^(algo=|env=|env\.map=|\+experiment=smax_)|\b(algo\.head|algo|env)\.", "", settings)
