"""Run folders, gathered into one set of seeds for each task and method."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxlsvq.errors import UserError, nearest_hint
from jaxlsvq.runs.folder import FREE_TO_CHANGE, RunFolder
from jaxlsvq.settings import flatten

SCORES = ("eval/win_rate", "eval/return")
"""A task's default metric is the first of these that it has."""

NOT_THE_METHOD = ("seed", "num_seeds", "sweep")
TASK_NAMES = ("map", "scenario", "task", "id", "game", "predators")

Named = tuple[tuple[str, str], ...]
"""Settings as sorted pairs of text."""


class Curve(NamedTuple):
    steps: Float[np.ndarray, "points"]
    values: Float[np.ndarray, "points"]


class Study(NamedTuple):
    """Seeds that share every setting that affects learning."""

    task: str
    method: str
    metric: str
    seeds: list[Curve]
    diverged: int = 0

    @property
    def losses(self) -> str:
        """What to say after the count of seeds. That leaves out any that diverged before a first point."""
        return f"; {self.diverged} diverged" if self.diverged else ""


class _Member(NamedTuple):
    curves: dict[str, Curve]
    diverged: bool

    def reach(self) -> float:
        return max((curve.steps[-1] for curve in self.curves.values()), default=0)


def find_runs(paths: Iterable[str | Path]) -> list[RunFolder]:
    """The run folders at or below the paths, each once."""
    found: dict[Path, RunFolder] = {}
    for path in paths:
        below = list(_runs_below(Path(path).expanduser()))
        if not below:
            raise UserError(f"{path} is not a run folder, and has none below it.")
        found |= {folder.path: folder for folder in below}
    return list(found.values())


def gather(folders: Iterable[RunFolder], metric: str | None, warn: Callable[[str], None]) -> list[Study]:
    """The studies, in the order that the folders first show them. Each name spells out what sets it apart."""
    tasks: dict[Named, dict[Named, dict[int, _Member]]] = defaultdict(lambda: defaultdict(dict))
    known: set[str] = set()
    for folder in folders:
        config, version = folder.read_config(), folder.read_record()["env_version"]
        members = _members(folder, [metric] if metric else SCORES, config["total_steps"], known)
        if not any(member.curves for member in members.values()):
            warn(f"{folder.path} has no {metric or 'evaluation'} yet, and is left out.")
            continue
        env = {name: value for name, value in config["env"].items() if name not in FREE_TO_CHANGE["env"]}
        learning = {name: config[name] for name in config.keys() - {*FREE_TO_CHANGE, *NOT_THE_METHOD}}
        methods, twice = tasks[_named(env | {"version": version})], set()
        for (seed, point), member in members.items():
            study = methods[_named(flatten(learning) | dict(point))]
            twice |= study.keys() & {seed}
            study[seed] = max(study.get(seed, member), member, key=_Member.reach)
        if twice:
            warn(
                f"{folder.path} repeats seeds {sorted(twice)} of another run. The longer of each pair counts."
            )
    if not tasks:
        raise UserError(f"no run has {metric or 'an evaluation'}.{nearest_hint(metric or '', known)}")
    studies = []
    for title, methods in zip(_distinct_names(list(tasks), _task_name), tasks.values(), strict=True):
        scored = [each.curves for seeds in methods.values() for each in seeds.values() if each.curves]
        shown = metric or next(name for name in SCORES if all(name in curves for curves in scored))
        names = _distinct_names(list(methods), lambda settings: settings["algo.name"])
        for name, seeds in zip(names, methods.values(), strict=True):
            if curves := [each.curves[shown] for each in seeds.values() if each.curves]:
                studies.append(
                    Study(title, name, shown, curves, sum(each.diverged for each in seeds.values()))
                )
            else:
                warn(f"{name} has no {shown} on {title}, and is left out.")
    return studies


def _runs_below(path: Path) -> Iterator[RunFolder]:
    for parent, children, _ in os.walk(path):
        children.sort()
        if (folder := RunFolder(parent)).record.is_file():
            children[:] = [
                name
                for name in children
                if name not in (folder.checkpoints.name, folder.tensorboard.name, "wandb")
            ]
            yield folder


def _members(folder: RunFolder, metrics: Sequence[str], budget: int, known: set[str]) -> dict[tuple, _Member]:
    """By seed and swept values. Members overshoot the budget by different amounts, which is taken off."""
    points: dict[float, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    last = {}
    for line in folder.lines():
        last[line["member"]] = line
        known.update(line)
        for name in line.keys() & metrics:
            points[line["member"]][name].append((min(line["env_steps"], budget), line[name]))
    members = {}
    for member, line in sorted(last.items()):
        swept = tuple((name.removeprefix("sweep/"), line[name]) for name in line if name.startswith("sweep/"))
        curves = {name: Curve(*np.array(pairs, float).T) for name, pairs in points[member].items()}
        members[line["seed"], swept] = _Member(curves, "diverged" in line)
    return members


def _named(settings: dict[str, Any]) -> Named:
    return tuple(sorted((name, str(value)) for name, value in flatten(settings).items() if value is not None))


def _task_name(settings: Mapping[str, str]) -> str:
    return " ".join([settings["name"], *(settings[name] for name in TASK_NAMES if settings.get(name))])


def _distinct_names(things: Sequence[Named], stem: Callable[[Mapping[str, str]], str]) -> list[str]:
    """Each one's stem, and the settings in which it differs from others of that stem.

    A preset stands for all the settings that follow from it.
    """
    each = [dict(thing) for thing in things]

    def differing(key: Callable[[Mapping[str, str]], Any]) -> list[list[str]]:
        groups = defaultdict(list)
        for settings in each:
            groups[key(settings)].append(settings)
        varied = {
            group: [name for name in sorted(set().union(*alike)) if len({one.get(name) for one in alike}) > 1]
            for group, alike in groups.items()
        }
        return [varied[key(settings)] for settings in each]

    names = []
    within_preset = differing(lambda settings: (stem(settings), settings.get("preset")))
    for settings, wide, narrow in zip(each, differing(stem), within_preset, strict=True):
        shown = ["preset"] * ("preset" in wide) + [name for name in narrow if name in settings]
        names.append(" ".join([stem(settings), *(f"{name}={settings[name]}" for name in shown)]))
    return names
