"""From `sweep={...}` to runs: one for each value that needs a program of its own, in waves if need be."""

import json
import math
import time
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from jaxlsvq.errors import DivergedError, TooLargeError, UserError
from jaxlsvq.runs import console
from jaxlsvq.runs.compose import checked_settings, compose_settings, parse_arguments, parsed
from jaxlsvq.runs.folder import FREE_TO_CHANGE, RunFolder
from jaxlsvq.runs.journal import Launch
from jaxlsvq.runs.runner import DIVERGED, train
from jaxlsvq.settings import Settings, flatten
from jaxlsvq.settings.sweep import MAX_MEMBERS, TRACED, points

MAX_PROGRAMS = 256
UNSWEPT = {*FREE_TO_CHANGE, "seed", "num_seeds", "sweep"} - {"env"}


def plan(arguments: Sequence[str]) -> dict[str, Settings]:
    """Every run's checked settings, by the name of its folder within `run_dir`. A lone run's is empty."""
    given = parse_arguments(arguments)
    sweep = _take_sweep(given)
    traced = {name: sweep.pop(name) for name in TRACED & sweep.keys()}
    for part, most, what in (
        (sweep, MAX_PROGRAMS, "programs"),
        (traced, MAX_MEMBERS, "members in a program"),
    ):
        if math.prod(map(len, part.values())) > most:
            raise UserError(f"a sweep may have at most {most:,} {what}.")
    runs: dict[str, Settings] = {}
    for point in points(sweep):
        words = {name: _as_typed(value) for name, value in point.items()}
        settings = compose_settings([f"{name}={value}" for name, value in (given | words).items()])
        settings = with_sweep(settings, traced)
        folder = ",".join(f"{name}={quote(value, safe='')}" for name, value in words.items()).lower()
        if folder in runs or settings in runs.values():
            raise UserError(f"sweep has {folder} twice.")
        runs[folder] = settings
    return runs


def with_sweep(settings: Settings, sweep: dict[str, list]) -> Settings:
    """Each swept setting itself takes its largest value, so that whatever any member needs is compiled."""
    tree: dict[str, Any] = settings.model_dump() | {"sweep": {}}
    checked = {}
    for name, values in sweep.items():
        each = (checked_settings(tree, {name: _as_typed(value)}) for value in values)
        checked[name] = [flatten(one.model_dump())[name] for one in each]
        if len(set(checked[name])) < len(values):
            raise UserError(f"sweep has a value of {name} twice.")
    largest = {name: repr(max(values)) for name, values in checked.items()}
    return checked_settings(tree | {"sweep": checked}, largest) if sweep else settings


def train_all(runs: dict[str, Settings], parent: RunFolder, launch: Launch) -> int:
    """Train or resume each run in turn. Returns the exit status."""

    def in_waves(settings: Settings, folder: RunFolder) -> Iterator[int]:
        """A run is halved until it fits in memory. Its folders tell a resume how it was cut."""
        nonlocal launch
        halves = _halves(settings)
        if not (halves and (folder.path / "wave-1").exists()):
            try:
                yield train(settings, folder, launch)
                return
            except TooLargeError:
                if not halves or folder.record.exists():
                    raise
                console.say(f"{settings.members} members do not fit in memory, so they train in two waves.")
            except DivergedError as error:
                if folder.path == parent.path:
                    raise
                console.warn(str(error))
                yield DIVERGED
                return
            finally:
                launch = launch._replace(started=time.monotonic())
        for number, half in enumerate(halves, 1):
            yield from in_waves(half, RunFolder(folder.path / f"wave-{number}"))

    worst = 0
    for name, settings in runs.items():
        group = f"{settings.wandb.group or parent.path.name} {name}".rstrip()
        grouped = settings.model_copy(update={"wandb": settings.wandb.model_copy(update={"group": group})})
        for status in in_waves(
            grouped if name or settings.sweep else settings, RunFolder(parent.path / name)
        ):
            if status not in (0, DIVERGED):
                return status
            worst = max(worst, status)
    return worst


def _halves(settings: Settings) -> list[Settings]:
    name, values = max(sorted(settings.sweep.items()), key=lambda item: len(item[1]), default=("", []))
    middle = len(values) // 2
    parts = (values[:middle], values[middle:]) if middle else ()
    return [with_sweep(settings, settings.sweep | {name: part}) for part in parts]


def _take_sweep(given: dict[str, str]) -> dict[str, list]:
    """Remove `sweep={NAME:[...]}` and `sweep.NAME=[...]` from the given settings."""
    sweep: dict[str, Any] = {}
    for name in [name for name in given if name.partition(".")[0] == "sweep"]:
        value = parsed(name, given.pop(name))
        if name == "sweep" and not isinstance(value, dict):
            raise UserError("sweep should be a mapping, such as 'sweep={lr:[3e-4,1e-3]}'.")
        sweep |= flatten(value) if name == "sweep" else {name.removeprefix("sweep."): value}
    for name, values in sweep.items():
        if not (isinstance(values, list) and values):
            raise UserError(f"sweep needs a list of values for {name}, in square brackets.")
        if name.partition(".")[0] in UNSWEPT:
            raise UserError(
                f"{name} cannot be swept: only what affects learning can, and num_seeds adds seeds."
            )
    return sweep


def _as_typed(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
