"""The papers' figure: a panel a task and a line a method, with the median and quartiles of its seeds."""

import math
import textwrap
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from jaxlsvq.analysis.statistics import band
from jaxlsvq.analysis.studies import Study
from jaxlsvq.analysis.style import STYLE

COLUMNS = 3
PANEL_INCHES = 4.2, 3.0
LEGEND_LINE_INCHES = 0.17
TEXT_WIDTH = 48
MARKERS = ("", *"osD^vPX*<>ph")
AXIS_NAMES = {"eval/win_rate": "Test win rate", "eval/return": "Test return"}


def save_curves(studies: Sequence[Study], path: Path) -> None:
    """A method has one colour in every panel."""
    panels = [list(group) for _, group in groupby(studies, lambda study: study.task)]
    numbers = {method: index for index, method in enumerate(dict.fromkeys(study.method for study in studies))}
    rows = math.ceil(len(panels) / COLUMNS)
    columns = math.ceil(len(panels) / rows)
    legend_lines = max(sum(_label(study).count("\n") + 1 for study in panel) for panel in panels)
    size = columns * PANEL_INCHES[0], rows * (PANEL_INCHES[1] + legend_lines * LEGEND_LINE_INCHES)
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=size, layout="constrained")
        for place, panel in enumerate(panels, 1):
            _draw(figure.add_subplot(rows, columns, place), panel, numbers)
        figure.savefig(path, dpi=200)


def _draw(axes: Axes, studies: Sequence[Study], numbers: dict[str, int]) -> None:
    lines = []
    for study in studies:
        steps, seeds, low, median, high = band(study.seeds)
        repeat, colour = divmod(numbers[study.method], 10)
        marker = MARKERS[repeat % len(MARKERS)] or ("o" if len(steps) == 1 else "")
        every = max(len(steps) // 10, 1)
        whole = int((seeds == len(study.seeds)).sum())
        lines += axes.plot(
            steps[:whole], median[:whole], f"C{colour}-{marker}", markersize=4, markevery=every
        )
        axes.plot(steps[whole - 1 :], median[whole - 1 :], f"C{colour}:")
        axes.fill_between(steps, low, high, color=f"C{colour}", alpha=0.2, linewidth=0)
    task, metric = studies[0].task, studies[0].metric
    axes.set(title=textwrap.fill(task, TEXT_WIDTH * 3 // 4), xlabel="Environment steps", xlim=0)
    axes.set_ylabel(AXIS_NAMES.get(metric, metric))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    if metric.endswith("win_rate"):
        axes.set_ylim(-0.01, 1.01)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)
    axes.legend(
        lines, list(map(_label, studies)), loc="upper left", bbox_to_anchor=(0, -0.22), borderaxespad=0
    )


def _label(study: Study) -> str:
    count = len(study.seeds)
    return textwrap.fill(f"{study.method} ({count} seed{'s' * (count > 1)}{study.losses})", TEXT_WIDTH)
