"""From a command line, or a saved file, to checked settings."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError
from yaml import YAMLError

from jaxlsvq.config_files import CONFIGS, GROUPS, SUBGROUPS, choices, read_yaml
from jaxlsvq.envs import with_proper_names
from jaxlsvq.errors import UserError, match_name, nearest_hint
from jaxlsvq.settings import Settings, flatten
from jaxlsvq.settings.battle import BattleFile, UnitFigures

FAULTS_SHOWN = 5
LABELS = ("algo.name", "algo.learner", "algo.head.name", "algo.mixer.name", "env.name")
OWN_IDS = {"algo.learner": "algo.id", "algo.head": "algo.head.id", "algo.mixer": "algo.mixer.id"}
"""Where `PART=MODULE:CLASS` goes."""

TEXT_SETTINGS = (
    *OWN_IDS.values(),
    "run_dir",
    "env.map",
    "env.id",
    "env.python",
    "env.scenario",
    "env.payoff",
    "wandb.project",
    "wandb.entity",
    "wandb.group",
)
"""Taken as typed: Hydra's grammar would choke on, or interpret, commas, brackets and `${...}` in them."""


def parse_arguments(arguments: Sequence[str]) -> dict[str, str]:
    """`name=value` words as a mapping. Hydra's `+` is optional, and a repeated name takes its last value."""
    given: dict[str, str] = {}
    for argument in filter(str.strip, arguments):
        name, equals, value = argument.strip().lstrip("+").partition("=")
        if not (name and equals):
            raise UserError(f"'{argument}' is not a setting. Write NAME=VALUE, with no spaces around '='.")
        if not value:
            raise UserError(f"{name}= has no value.")
        name = name.replace("algo/", "algo.")  # Hydra's own spelling of a group within a group.
        given.pop(name, None)
        given[name] = value
    return given


def compose_settings(arguments: Sequence[str]) -> Settings:
    """The config files that the arguments choose, with the remaining arguments on top."""
    given = parse_arguments(arguments)
    own = {part: given.pop(part) for part in OWN_IDS if re.fullmatch(r"[^{]+:.+", given.get(part, ""))}
    given = {OWN_IDS[part]: name for part, name in own.items()} | given
    given |= {part: "own" for part in SUBGROUPS if part in own}
    # `algo.mixer={embed:64}` changes the mixer that is there, and names no other.
    named = [group for group in (*GROUPS, *SUBGROUPS) if not given.get(group, "{").startswith("{")]
    chosen = {group.replace(".", "/"): match_name(group, given.pop(group), choices(group)) for group in named}
    try:
        with initialize_config_dir(str(CONFIGS), version_base="1.3"):
            config = compose("config", [f"{group}={name}" for group, name in chosen.items()])
        tree = OmegaConf.to_container(config, resolve=True)
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise UserError(f"the config files could not be read: {error}") from error
    settings = checked_settings(_merged(tree, {"algo": {"id": None}}), given)
    # Plots and tables go by this name.
    label = "+".join([settings.algo.name, *(name.rpartition(":")[2] for name in settings.algo.own_ids)])
    return settings.model_copy(update={"algo": settings.algo.model_copy(update={"name": label})})


def checked_settings(tree: Any, given: dict[str, str]) -> Settings:
    """Nested settings with the given ones on top, once every name and value has passed."""
    known = list(flatten(tree))
    for name, value in given.items():
        is_known = any(key == name or key.startswith(f"{name}.") for key in known)
        if not (is_known or re.match(r"(env|algo|algo.head|algo.mixer)\.kwargs", name)):
            raise UserError(f"unknown setting {name}.{_hint(name, known)}")
        if name == "algo.learner":
            raise UserError(
                "algo.learner takes a class of your own, as MODULE:CLASS. Choose ours with algo=NAME."
            )
        if name in LABELS:
            raise UserError(f"{name} is only a label. Choose with {name.rpartition('.')[0]}=NAME.")
        change = _text(value) if name in TEXT_SETTINGS else parsed(name, value)
        for key in reversed(name.split(".")):
            change = {key: change}
        tree = _merged(tree, change)
    battle = flatten(tree).get("env.map")
    if (
        flatten(tree).get("env.name") == "smax"
        and isinstance(battle, str)
        and battle.lower().endswith((".yaml", ".yml"))
    ):
        # The settings hold the file's content, so that a run folder does not depend on the file.
        tree = _merged(tree, {"env": {"map": read_yaml(Path(battle).expanduser())}})
        known += [f"env.map.{field}" for field in BattleFile.model_fields]
    try:
        settings = Settings.model_validate(tree)
    except ValidationError as error:
        faults = error.errors()[:FAULTS_SHOWN]
        raise UserError(" ".join(_explain(fault, tree, known) for fault in faults)) from error
    return settings.model_copy(update={"env": with_proper_names(settings.env)})


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def parsed(name: str, value: str) -> Any:
    try:
        override = OverridesParser.create().parse_override(f"value={value}")
    except HydraException as error:
        raise UserError(f"{name}={value} could not be read as a number, word, list or mapping.") from error
    if override.is_sweep_override():
        raise UserError(
            f"{name}={value} lists several values, and takes one. Write large numbers as 1e6 or 1_000_000."
        )
    return override.value()


def _text(value: str) -> str | None:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return value[1:-1]
    return None if value == "null" else value


def _hint(name: str, known: list[str]) -> str:
    """Users often have the last word right, or nearly, and the section wrong."""
    known = [key for key in known if key not in LABELS]
    by_last_word = {key.rpartition(".")[2]: key for key in reversed(known)}
    word = difflib.get_close_matches(name.rpartition(".")[2].lower(), by_last_word, n=1, cutoff=0.8)
    whole = difflib.get_close_matches(name.lower(), [*known, *GROUPS, *SUBGROUPS], n=1, cutoff=0.85)
    if word and not whole:
        return f" Did you mean {by_last_word[word[0]]}?"
    return nearest_hint(name, [*known, *GROUPS])


def _explain(fault: Any, tree: Any, known: list[str]) -> str:
    path, cell, last = [], [], len(fault["loc"])
    for position, key in enumerate(fault["loc"], 1):
        if isinstance(key, int):
            cell.append(key + 1)
        # pydantic adds the tag of a learner, head, mixer or environment to the path.
        elif isinstance(tree, dict) and (key in tree or (fault["type"] == "missing" and position == last)):
            path.append(str(key))
            tree = tree.get(key)
    name, reason = ".".join(path), fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if len(cell) == 2:
        return f"{name} has {fault['input']} in row {cell[0]}, column {cell[1]}: it {reason}."
    if fault["type"] == "extra_forbidden" and name.startswith("env.map.units."):
        return f"unknown setting {name}.{nearest_hint(path[-1], UnitFigures.model_fields)}"
    if fault["type"] == "extra_forbidden":
        return f"unknown setting {name}.{_hint(name, [key for key in known if key != name])}"
    if fault["type"] == "missing" or fault["input"] is None:
        return f"{name} needs a value."
    if fault["type"] == "value_error" and name.startswith("env.map"):
        return f"{name} {reason}."
    if fault["type"] == "value_error" and isinstance(fault["input"], dict) and name in ("", "algo"):
        return f"{reason}."
    return f"{name}={fault['input']}: {reason}."
