"""Everywhere that a run's metrics go: its own file, wandb and TensorBoard."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from jaxlsvq.runs import console
from jaxlsvq.runs.folder import RunFolder
from jaxlsvq.runs.metrics import Line, MetricsFile
from jaxlsvq.runs.program import Program
from jaxlsvq.runs.snapshot import Policy, Progress
from jaxlsvq.runs.tracker import Tracker
from jaxlsvq.settings import Settings


class Launch(NamedTuple):
    """What a run takes from whoever starts it.

    `started` is when its `wall_s` begins, by `time.monotonic`. `film` draws a member's episode as a GIF, if
    the task can be drawn.
    """

    resume_command: str
    started: float
    film: Callable[[Program, Policy, int, Path], bool]


class Journal(NamedTuple):
    file: MetricsFile
    tracker: Tracker | None
    boards: list[Any]

    def append(self, lines: list[Line]) -> None:
        self.file.append(lines)
        for line in lines:
            if self.tracker:
                self.tracker.log(line)
            for name in filter(lambda name: self.boards and "/" in name, line):
                self.boards[int(line["member"])].add_scalar(name, line[name], line["env_steps"])


@contextmanager
def open_journal(settings: Settings, folder: RunFolder, progress: Progress) -> Iterator[Journal]:
    """Whatever was written after the checkpoint that `progress` is from is dropped, except on wandb."""
    file = MetricsFile(folder.metrics, int(progress.metrics_lines), console.warn)
    with ExitStack() as stack:
        tracker = None if settings.wandb.mode == "disabled" else Tracker(settings, folder, stack)
        boards = []
        if settings.log.tensorboard:
            from tensorboardX import SummaryWriter

            for name, steps in zip(settings.member_names, progress.logged.tolist(), strict=True):
                board = SummaryWriter(str(folder.tensorboard / name), purge_step=steps + 1, flush_secs=10)
                boards.append(stack.enter_context(closing(board)))
        yield Journal(file, tracker, boards)
