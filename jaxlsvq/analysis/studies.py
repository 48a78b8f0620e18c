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
from jaxlsvq.runs.metrics import read_lines
from jaxlsvq.settings import flatten

SCORES = ("eval/win_rate", "eval/return")
"""A task's default metric is the first of these that it has."""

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
    tasks: dict[Named, dict[Named, dict[int, dict[str, Curve]]]] = defaultdict(lambda: defaultdict(dict))
    known: set[str] = set()
    for folder in folders:
        config = folder.read_config()
        seeds = _curves(folder, [metric] if metric else SCORES, config["total_steps"], known)
        if not seeds:
            warn(f"{folder.path} has no {metric or 'evaluation'} yet, and is left out.")
            continue
        task, method = _identity(config, folder.read_record()["env_version"])
        study = tasks[task][method]
        if twice := sorted(study.keys() & seeds):
            warn(f"{folder.path} repeats seeds {twice} of another run. The longer of each pair counts.")
        for seed, curves in seeds.items():
            study[seed] = max(study.get(seed, curves), curves, key=_reach)
    if not tasks:
        raise UserError(f"no run has {metric or 'an evaluation'}.{nearest_hint(metric or '', known)}")
    studies = []
    for title, methods in zip(_distinct_names(list(tasks), _task_name), tasks.values(), strict=True):
        members = [curves for seeds in methods.values() for curves in seeds.values()]
        shown = metric or next(name for name in SCORES if all(name in curves for curves in members))
        names = _distinct_names(list(methods), lambda settings: settings["algo.name"])
        studies += [
            Study(title, name, shown, [curves[shown] for curves in seeds.values()])
            for name, seeds in zip(names, methods.values(), strict=True)
        ]
    return studies


def _runs_below(path: Path) -> Iterator[RunFolder]:
    for parent, children, _ in os.walk(path):
        children.sort()
        if (folder := RunFolder(parent)).record.is_file():
            children.clear()
            yield folder


def _curves(folder: RunFolder, metrics: Sequence[str], budget: int, known: set[str]) -> dict[int, dict]:
    """Each seed's curves. Members overshoot the budget by different amounts, which is taken off."""
    points: dict[int, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for line in read_lines(folder.metrics) if folder.metrics.exists() else ():
        known.update(line)
        for name in line.keys() & metrics:
            points[int(line["seed"])][name].append((min(line["env_steps"], budget), line[name]))
    return {
        seed: {name: Curve(*np.array(pairs, float).T) for name, pairs in curves.items()}
        for seed, curves in points.items()
    }


def _reach(curves: Mapping[str, Curve]) -> float:
    return max(curve.steps[-1] for curve in curves.values())


def _identity(config: dict[str, Any], env_version: str) -> tuple[Named, Named]:
    task = {name: value for name, value in config["env"].items() if name not in FREE_TO_CHANGE["env"]}
    method = {name: config[name] for name in config.keys() - {*FREE_TO_CHANGE, "seed", "num_seeds"}}
    return _named(task | {"version": env_version}), _named(method)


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
