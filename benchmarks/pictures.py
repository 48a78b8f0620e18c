"""The frame that the README's curves share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"


@contextmanager
def win_rate_picture(name: str, title: str, xlabel: str) -> Iterator[Axes]:
    """Axes to draw percentages on, which are then saved among the docs."""
    figure = Figure(figsize=(6.4, 3.1), layout="constrained")
    axes = figure.subplots()
    yield axes
    axes.set(title=title, xlabel=xlabel, ylabel="Wins (%)", xlim=0, ylim=(0, 101))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    figure.legend(frameon=False, loc="outside lower center", ncols=2)
    figure.savefig(DOCS / name, dpi=110)
