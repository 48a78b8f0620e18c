"""What the command line, the API and a cluster's jobs all do: plan some runs, and train them."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jaxlsvq.runs import hosts
from jaxlsvq.runs.folder import RunFolder, as_yaml
from jaxlsvq.runs.journal import Launch
from jaxlsvq.runs.program import Program
from jaxlsvq.runs.snapshot import Policy
from jaxlsvq.runs.sweeps import plan, train_all
from jaxlsvq.settings import Settings


class Config(NamedTuple):
    """Checked settings for each program, by its place within `folder`, and the words that give them again."""

    runs: dict[str, Settings]
    folder: RunFolder
    arguments: tuple[str, ...]

    @classmethod
    def of(cls, arguments: Sequence[str]) -> "Config":
        runs = plan(arguments)
        folder = RunFolder.for_run(next(iter(runs.values())), None if "" in runs else "sweep")
        kept = [argument for argument in arguments if not argument.lstrip("+").startswith("run_dir=")]
        return cls(runs, folder, (*kept, f"run_dir={folder.path}"))

    @property
    def is_sweep(self) -> bool:
        return any(name or settings.sweep for name, settings in self.runs.items())

    def command(self, *options: str) -> str:
        """What starts these runs, or resumes them."""
        return shlex.join([sys.executable, "-m", "jaxlsvq.train", *options, *self.arguments])

    def __repr__(self) -> str:
        return "---\n".join(map(as_yaml, self.runs.values()))


def train_here(config: Config, started: float, options: Sequence[str] = ()) -> int:
    """Train each program in turn, and return the exit status. `options` also belong in a resume's command."""
    with hosts.first_speaks():
        return train_all(config.runs, config.folder, Launch(config.command(*options), started, _film))


def _film(program: Program, policy: Policy, member: int, path: Path) -> bool:
    # Matplotlib is slow to import, and only a run on wandb needs it.
    from jaxlsvq.analysis.film import save_film
    from jaxlsvq.analysis.scenes import DRAWN, scene_of
    from jaxlsvq.runs.recording import record

    if drawn := isinstance(program.env, DRAWN):
        (episode,) = record(program, policy, member, range(1))
        save_film(scene_of(program.env, episode, program.learner.subtasks), path)
    return drawn
