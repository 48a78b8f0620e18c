"""Battles from a description: a name such as `2s4z_vs_3s4z`, a user's file, or our own `corridor.yaml`."""

import math
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np

from jaxlsvq.config_files import read_yaml
from jaxlsvq.envs.battle.maps import MAPS, STOCK_LIMIT, BattleMap, Ground, open_map
from jaxlsvq.envs.battle.terrain import LONGEST_MOVE, Terrain
from jaxlsvq.envs.battle.units import GAME_UNITS, SMAX_UNITS, TICK, Unit
from jaxlsvq.errors import UserError, match_name
from jaxlsvq.settings.battle import MAX_TEAM, BattleFile, UnitFigures

CORRIDOR = Path(__file__).with_name("corridor.yaml")
LETTERS = {"mr": "marauder", "zg": "zergling", "m": "marine", "s": "stalker", "z": "zealot", "h": "hydralisk"}
GROUP = rf"([1-9][0-9]{{0,99}})({'|'.join(LETTERS)})"
FORMATION_GAP = 0.05
MOST_FOOTPRINT = 40
"""The most that a team's squared radii may add up to on an open map: a hundred of the largest stock unit."""


def proper_name(name: str) -> str:
    """The name in its own letter case."""
    lowered = name.strip().lower()
    if re.fullmatch(rf"({GROUP})+(_vs_({GROUP})+)?", lowered):
        return lowered
    try:
        return match_name("env.map", name, [*MAPS, CORRIDOR.stem])
    except UserError as error:
        raise UserError(
            f"{error} Or count units by {', '.join(LETTERS)}, as in 2s4z_vs_3s4z, or give a .yaml file."
        ) from None


def battle_map(described: str | BattleFile) -> BattleMap:
    """The map of a proper name, or of a file's content."""
    if isinstance(described, BattleFile):
        return _from_file(described)
    if described == CORRIDOR.stem:
        return _from_file(BattleFile.model_validate(read_yaml(CORRIDOR)))
    if described in MAPS:
        return MAPS[described]
    teams = [_counts(team, described) for team in described.split("_vs_")]
    return open_map(teams[0], teams[-1])


def _counts(team: str, name: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for count, letters in re.findall(GROUP, team):
        counts[LETTERS[letters]] += int(count)
    if counts.total() > MAX_TEAM:
        raise UserError(f"env.map={name} has a team of {counts.total()} units, and the most is {MAX_TEAM}.")
    return counts


def _from_file(file: BattleFile) -> BattleMap:
    teams = {"allies": file.allies, "enemies": file.enemies}
    fielded = {name: field for field, team in teams.items() for name, count in team.items() if count}
    roster = tuple(_unit(file, name, fielded[name]) for name in sorted(fielded))
    members = {
        field: [unit for unit in roster for _ in range(team.get(unit.name, 0))]
        for field, team in teams.items()
    }
    for field, team in members.items():
        if all(unit.heals for unit in team):
            raise UserError(f"env.map.{field} has only healers, and such a team has lost.")
        if not file.terrain and sum(unit.radius**2 for unit in team) > MOST_FOOTPRINT:
            raise UserError(
                f"env.map.{field} does not fit in its half of the map. Use fewer or smaller units."
            )
    allies, enemies = (tuple(map(roster.index, team)) for team in members.values())
    ground = _ground(file, *members.values()) if file.terrain else None
    return BattleMap(roster, allies, enemies, file.max_steps or STOCK_LIMIT, ground=ground)


def _unit(file: BattleFile, name: str, team: str) -> Unit:
    known = {unit.name: unit for unit in (SMAX_UNITS if file.figures == "smax" else GAME_UNITS)}
    changes = file.units.get(name, UnitFigures()).model_dump(exclude_none=True)
    where = f"units.{name}.like" if name in file.units else team
    model = known[match_name(f"unit in env.map.{where}", changes.pop("like", name), known)]
    unit = replace(model, name=name, **changes)
    if file.terrain and not unit.flies and unit.speed * TICK > LONGEST_MOVE * unit.radius:
        raise UserError(
            f"env.map.units.{name}.speed may be at most {LONGEST_MOVE / TICK:g} radii among walls."
        )
    return unit


def _ground(file: BattleFile, allies: list[Unit], enemies: list[Unit]) -> Ground:
    assert file.terrain and file.ally_start and file.enemy_start
    terrain, goal = Terrain(file.terrain), file.enemy_goal or file.ally_start
    places = []
    for field, team, turn in (("ally_start", allies, 1), ("enemy_start", enemies, -1)):
        places.append(getattr(file, field) + turn * _formation(team))
        fits = jax.jit(terrain.fits)(*places[-1].T, np.array([unit.radius for unit in team]))
        if not np.all(fits):
            raise UserError(f"env.map.{field}={getattr(file, field)} puts part of the team in a wall.")
    for field, point in (("ally_start", file.ally_start), ("enemy_goal", goal)):
        if not terrain.connects(file.enemy_start, point):
            raise UserError(f"env.map.terrain has no way from enemy_start to {field}.")
    return Ground(terrain, np.concatenate(places).astype(np.float32), (goal[0], goal[1]))


def _formation(team: list[Unit]) -> np.ndarray:
    """Places [units, 2] on a square grid about the origin."""
    side, pitch = math.ceil(len(team) ** 0.5), 2 * max(unit.radius for unit in team) + FORMATION_GAP
    return pitch * (np.stack(np.divmod(np.arange(len(team)), side), axis=1) - (side - 1) / 2)
