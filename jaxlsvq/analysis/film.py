"""An episode as a GIF."""

from pathlib import Path

import matplotlib
from matplotlib.animation import PillowWriter
from matplotlib.figure import Figure

from jaxlsvq.analysis.scenes import Scene
from jaxlsvq.analysis.style import STYLE

FRAMES_PER_S = 5
LINGERING_FRAMES = 7


def caption(scene: Scene, row: int) -> str:
    earned, won = scene.episode.earned, scene.episode.won
    return f"step {row}, return {earned[row - 1] if row else 0:.2f}" + ", won" * bool(row and won[row - 1])


def save_film(scene: Scene, path: Path) -> None:
    with matplotlib.rc_context(STYLE):
        figure, writer = Figure(figsize=(6.4, 5.2)), PillowWriter(FRAMES_PER_S)
        axes = figure.add_axes((0.015, 0.02, 0.75, 0.92))
        figure.legend(handles=scene.legend(), loc="upper left", bbox_to_anchor=(0.77, 0.95), fontsize=9)
        with writer.saving(figure, path, dpi=100):
            for row in range(len(scene.places)):
                for drawn in [*axes.patches, *axes.lines, *axes.images]:
                    drawn.remove()
                scene.draw(axes, row)
                axes.set_title(caption(scene, row), loc="left", fontsize=10)
                writer.grab_frame()
            for _ in range(LINGERING_FRAMES):
                writer.grab_frame()
