"""The score table as Markdown, LaTeX or CSV. In each, a name is only ever text."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence

from jaxlsvq.analysis.statistics import Score, final_score
from jaxlsvq.analysis.studies import Study, gather
from jaxlsvq.runs.console import warn
from jaxlsvq.runs.folder import RunFolder

Rows = Sequence[tuple[Study, Score]]

HEAD = ("Task", "Method", "Metric", "Seeds", "Steps", "Median", "IQM", "95% interval")
NAME_COLUMNS = 3
LATEX_WORDS = {
    **{"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum"},
    **{"<": "textless", ">": "textgreater", "|": "textbar"},
}


def as_markdown(rows: Rows) -> str:
    # An underscore inside a word marks nothing, and is left readable.
    head, *body = _cells(
        rows, lambda text: re.sub(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)
    )
    rule = ["---"] * NAME_COLUMNS + ["--:"] * (len(HEAD) - NAME_COLUMNS)
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, rule, *body))


def as_latex(rows: Rows) -> str:
    """For the booktabs package."""

    def escaped(special: re.Match[str]) -> str:
        return rf"\{LATEX_WORDS[special[0]]}{{}}" if special[0] in LATEX_WORDS else rf"\{special[0]}"

    cells = _cells(rows, lambda text: re.sub(r"[\\~^<>|&%$#_{}]", escaped, text))
    head, *body = (" & ".join(row) + r" \\" for row in cells)
    begin = rf"\begin{{tabular}}{{{'l' * NAME_COLUMNS}{'r' * (len(HEAD) - NAME_COLUMNS)}}}"
    return "\n".join([begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def as_csv(rows: Rows) -> str:
    """At full precision. A spreadsheet would run a name that begins like a formula, unless it is quoted."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*Study._fields[:NAME_COLUMNS], *Score._fields, "diverged"])
    for study, score in rows:
        writer.writerow(
            [*(re.sub(r"^(?=[-=+@\s])", "'", name) for name in _names(study)), *score, study.diverged]
        )
    return text.getvalue()


FORMATS = {".md": as_markdown, ".tex": as_latex, ".csv": as_csv}


def ranking(folders: Iterable[RunFolder]) -> str:
    """As Markdown, each task's methods from the best down. Those with a diverged seed come last."""
    rows = [(study, final_score(study.seeds)) for study in gather(folders, None, warn)]
    return as_markdown(sorted(rows, key=lambda row: (row[0].task, row[0].diverged, -row[1].iqm)))


def _names(study: Study) -> list[str]:
    return [" ".join(name.split()) for name in (study.task, study.method, study.metric)]


def _cells(rows: Rows, escape: Callable[[str], str]) -> list[list[str]]:
    table = [list(map(escape, HEAD))]
    for study, score in rows:
        places = 3 if abs(score.iqm) < 10 else 1
        median, iqm, *bounds = (f"{value:.{places}f}" for value in score[2:] if value is not None)
        table.append(
            [
                *map(escape, _names(study)),
                f"{score.seeds}{study.losses}",
                f"{score.steps:,}",
                median,
                iqm,
                " to ".join(bounds),
            ]
        )
    return table
