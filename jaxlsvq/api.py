"""jaxlsvq from Python: configure, train, read the metrics, and act with the result.

Settings are the command line's. Bad input raises `UserError`.
"""

import json
import os
import signal
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from jaxlsvq.agents.head import Head
from jaxlsvq.analysis.studies import find_runs
from jaxlsvq.envs import make_env
from jaxlsvq.envs.checker import describe, play_at_random
from jaxlsvq.errors import UserError
from jaxlsvq.jobs import Config, train_here
from jaxlsvq.learners.protocol import Learner
from jaxlsvq.mixers.mixer import Mixer
from jaxlsvq.runs.compose import compose_settings
from jaxlsvq.runs.exporting import export
from jaxlsvq.runs.scoring import member_policy, opened_run, score_run
from jaxlsvq.runs.team import Team
from jaxlsvq.settings.host import HostSettings

__all__ = [
    "Config",
    "Head",
    "Learner",
    "Mixer",
    "Team",
    "UserError",
    "check_env",
    "configure",
    "evaluate",
    "export",
    "load_policy",
    "metrics",
    "train",
]

type Given = str | Mapping[str, Any]
"""One `NAME=VALUE` word, or values by their dotted names."""


def configure(*settings: Given, **named: Any) -> Config:
    """Check the settings of a run or a sweep, such as `configure("env.map=3m", algo="qmix", num_seeds=2)`."""
    return Config.of(_words(*settings, named))


def train(config: Config) -> Path:
    """Train or resume, and return the run's folder. An interrupt saves first, and is then raised."""
    status = train_here(config, time.monotonic())
    if status > 128:
        signal.raise_signal(status - 128)
    return config.folder.path


def metrics(*run_dirs: str | Path) -> pd.DataFrame:
    """A row for each line of metrics at or below the folders, with its folder as `run` and its `algo`."""
    rows = []
    for folder in find_runs(run_dirs):
        labels = {"run": str(folder.path), "algo": folder.read_config()["algo"]["name"]}
        rows += [labels | line for line in folder.lines()]
    return pd.DataFrame(rows)


def evaluate(run_dir: str | Path, *settings: Given, episodes: int | None = None) -> pd.DataFrame:
    """A row for each member, as `python -m jaxlsvq.evaluate --json` gives them."""
    return pd.DataFrame(
        score_run(run_dir, _words(*settings, {"eval.episodes": episodes} if episodes is not None else {}))
    )


def load_policy(run_dir: str | Path, member: int = 0) -> Team:
    """One member's policy, from the newest checkpoint of a run or an export."""
    with opened_run(run_dir, []) as (program, policy):
        return Team(program.learner, program.env.spec, member_policy(policy, member).params)


def check_env(*settings: Given, **named: Any) -> str:
    """What the trainer makes of an environment, after random play. A fault is raised, with its cause."""
    chosen = compose_settings(_words(*settings, named)).env
    if isinstance(chosen, HostSettings):
        chosen = chosen.model_copy(update={"max_failures": 1})
    with closing(make_env(chosen)) as env:
        return describe(env, play_at_random(env))


def _words(*settings: Given) -> list[str]:
    words = []
    for given in settings:
        words += [given] if isinstance(given, str) else [f"{name}={_spelt(given[name])}" for name in given]
    return words


def _spelt(value: Any, nested: bool = False) -> str:
    """A Python value in the command line's grammar."""
    if isinstance(value, type):
        value = f"{value.__module__}:{value.__qualname__}"
    if isinstance(value, str | Path):
        return json.dumps(os.fspath(value), ensure_ascii=False) if nested else os.fspath(value)
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_spelt(each, True)}" for key, each in value.items()) + "}"
    if hasattr(value, "tolist"):
        return _spelt(value.tolist(), nested)
    if isinstance(value, list | tuple | range):
        return "[" + ",".join(_spelt(each, True) for each in value) + "]"
    return "null" if value is None else str(value)
