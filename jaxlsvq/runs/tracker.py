"""Weights & Biases: one run for each member, in one group, and a workspace that shows them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import reduce
from operator import getitem
from pathlib import Path
from types import ModuleType
from typing import Any

from jaxlsvq.errors import UserError
from jaxlsvq.runs.folder import RunFolder
from jaxlsvq.runs.metrics import Line
from jaxlsvq.settings import Settings
from jaxlsvq.settings.sweep import spelt

AXIS, FILM, SCORES = "env_steps", "episode", "scores"
PANELS = {
    "Greedy play": ("eval/win_rate", "eval/return", "eval/episode_length"),
    "Exploring": ("train/win_rate", "train/return", "train/episode_length"),
    "Subtasks": ("lsvq/perplexity", "lsvq/switch_rate", "^lsvq/code_use/"),
    "Learning": ("^loss/", "train/value", "^train/.*_gradient_norm$"),
}
"""The workspace's line plots, by section. A `^` begins a pattern of metrics."""


class Tracker:
    """The runs end when `stack` closes."""

    def __init__(self, settings: Settings, folder: RunFolder, stack: ExitStack) -> None:
        # wandb reads this on import.
        os.environ["WANDB_MODE"] = settings.wandb.mode
        self.wandb = _import_wandb()
        self.runs = [
            stack.enter_context(self._member_run(settings, folder, member))
            for member in range(settings.members)
        ]

    def log(self, line: Line) -> None:
        self.runs[int(line["member"])].log(line)

    def conclude(self, last_lines: list[Line], member: int, film: Path | None) -> None:
        """Give one member's run the final scores of all, and its own episode."""
        named = {name: None for line in last_lines for name in line}
        columns = [name for name in named if not name.startswith(("train/", "loss/", "lsvq/code_use"))]
        table = self.wandb.Table(columns, [list(map(line.get, columns)) for line in last_lines])
        video = {FILM: self.wandb.Video(str(film), format="gif")} if film else {}
        self.runs[member].log({AXIS: max(line[AXIS] for line in last_lines), SCORES: table, **video})

    @contextmanager
    def _member_run(self, settings: Settings, folder: RunFolder, member: int) -> Iterator[Any]:
        group = settings.wandb.group or folder.path.name
        point, config = settings.points[member], settings.model_dump()
        for name, value in point.items():
            *sections, last = name.split(".")
            reduce(getitem, sections, config)[last] = value
        # The seeds of one point make one line of the workspace.
        own = {"member": member, "seed": settings.seeds[member], "study": f"{group} {spelt(point)}".rstrip()}
        try:
            run = self.wandb.init(
                mode=settings.wandb.mode,
                project=settings.wandb.project,
                entity=settings.wandb.entity,
                group=group,
                name=f"{group}-{settings.member_names[member]}",
                id=f"{folder.read_record()['id']}-{member}",
                resume="allow" if settings.wandb.mode == "online" else None,
                reinit="create_new",
                dir=folder.path,
                config=config | own,
                settings=self.wandb.Settings(x_disable_stats=member > 0, console="off", quiet=True),
            )
        except (self.wandb.Error, ValueError) as error:
            raise UserError(
                f"wandb.mode={settings.wandb.mode} could not start: {error} "
                "For online runs, `wandb login` first; wandb.mode=offline needs no account."
            ) from error
        # wandb's own step only counts lines, and starts again when an offline run resumes.
        run.define_metric("*", step_metric=AXIS)
        exit_code = 1
        try:
            yield run
            exit_code = 0
        finally:
            run.finish(exit_code)


def workspace(entity: str, project: str) -> Any:
    """A line for each study, with the median and the range of its seeds. This sends nothing."""
    _import_wandb()
    from wandb_workspaces import workspaces
    from wandb_workspaces.reports import v2 as panels

    def plot(name: str) -> Any:
        shown = {"metric_regex": name} if name.startswith("^") else {"y": [name]}
        title = name.strip("^$/").replace(".*_", "")
        return panels.LinePlot(title, AXIS, groupby_aggfunc="median", groupby_rangefunc="minmax", **shown)

    sections = {title: list(map(plot, names)) for title, names in PANELS.items()}
    sections["Results"] = [
        panels.MediaBrowser(media_keys=[FILM]),
        panels.WeavePanelSummaryTable(table_name=SCORES),
    ]
    return workspaces.Workspace(
        entity,
        project,
        name="jaxlsvq",
        sections=[workspaces.Section(title, panels=each, is_open=True) for title, each in sections.items()],
        settings=workspaces.WorkspaceSettings(x_axis=AXIS),
        runset_settings=workspaces.RunsetSettings(groupby=[workspaces.Config("study")]),
    )


def save_workspace(entity: str, project: str) -> str:
    """Add the workspace to a project on the service, and return its address."""
    built = workspace(entity, project)
    try:
        return built.save().url
    except Exception as error:  # The library passes on whatever its transport raises.
        raise UserError(f"the workspace could not be saved: {error} Have you run `wandb login`?") from error


def _import_wandb() -> ModuleType:
    # Error reports would leave the machine even in offline mode.
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    return wandb
