"""Figure 5 of the LSVQ paper: where the subtasks lie, and when each agent takes them."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from jaxtyping import Float, Int
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.manifold import TSNE

from jaxlsvq.analysis.scenes import SCENERY, Scene, subtask_colours, subtask_key
from jaxlsvq.analysis.style import STYLE
from jaxlsvq.runs.recording import Episode

POINTS = 1500
PERPLEXITY = 30
SNAPSHOTS = 4


def sampled_steps(
    episodes: Sequence[Episode],
) -> tuple[Float[np.ndarray, "points O"], Float[np.ndarray, "points D"], Int[np.ndarray, "points"]]:
    """Observations, encodings and subtasks of living agents."""
    obs, encoding, subtask = (
        np.concatenate([getattr(each, name) for each in episodes]) for name in ("obs", "encoding", "subtask")
    )
    kept = tuple(np.random.default_rng(0).permutation(np.argwhere(subtask >= 0))[:POINTS].T)
    return obs[kept], encoding[kept], subtask[kept]


def flattened(points: Float[np.ndarray, "points D"]) -> Float[np.ndarray, "points 2"]:
    """By t-SNE, which fails on points that are all alike, and is not needed for two dimensions."""
    if points.shape[1] <= 2 or not np.ptp(points, axis=0).any():
        return np.pad(points, [(0, 0), (0, 1)])[:, :2]
    return TSNE(perplexity=min(PERPLEXITY, len(points) - 1), random_state=0).fit_transform(points)


def save_subtask_figure(episodes: Sequence[Episode], count: int, scene: Scene | None, path: Path) -> None:
    """The timeline and the snapshots are of the first episode."""
    obs, encoding, subtask = sampled_steps(episodes)
    timeline, colours = episodes[0].subtask, subtask_colours(count)
    assert timeline is not None
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(12, 6.8 if scene else 3.7), layout="constrained")
        grid = figure.add_gridspec(2 if scene else 1, SNAPSHOTS)
        for column, (title, points) in enumerate(
            {"(a) Observations": obs, "(b) Encodings": encoding}.items()
        ):
            axes = figure.add_subplot(grid[0, column], title=title, xticks=[], yticks=[])
            x, y = flattened(points).T
            axes.scatter(x, y, c=colours[subtask], s=5, linewidths=0)
            axes.spines[:].set(visible=True, color=SCENERY)
        _draw_timeline(
            figure.add_subplot(grid[0, 2:], title="(c) Subtasks in one episode"), timeline, colours
        )
        key = subtask_key(np.append(subtask, timeline), colours)
        if scene:
            for column, row in enumerate(np.linspace(0, len(timeline) - 1, SNAPSHOTS + 1)[1:].astype(int)):
                title = f"{'(d) ' * (not column)}Step {row}"
                scene.draw(figure.add_subplot(grid[1, column], title=title), row, closely=True)
        figure.legend(
            handles=[*key, *(scene.key() if scene else [])], loc="outside lower center", ncols=8, fontsize=10
        )
        figure.savefig(path, dpi=150)


def _draw_timeline(axes: Axes, timeline: Int[np.ndarray, "T N"], colours: Float[np.ndarray, "K 4"]) -> None:
    cells = np.where(timeline.T[..., None] >= 0, colours[timeline.T], 1)
    axes.imshow(cells, aspect="auto", interpolation="nearest")
    axes.set(xlabel="Step (blank once the agent is dead)", ylabel="Agent")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
