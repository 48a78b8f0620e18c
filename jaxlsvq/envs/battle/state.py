"""A battle's state, and the look-ups that every rule shares.

Inside the simulator environments are the last axis, so that a CPU's vector lanes run across them.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from jaxlsvq.envs.battle.maps import BattleMap


class Units(NamedTuple):
    """Every unit, allies first. Replay stores this, less the two timers.

    `gauge` is the weapon's cooldown, or a healer's energy. `action` is the last one taken. The rest exist
    only on maps that need them: `calm` is the time since the unit was hurt, and `swing` is the time to its
    second hit, or 0.
    """

    x: Float[Array, "U B"]
    y: Float[Array, "U B"]
    health: Float[Array, "U B"]
    gauge: Float[Array, "U B"]
    kind: Int[Array, "U B"]
    action: Int[Array, "U B"]
    shield: Float[Array, "U B"] | None = None
    calm: Float[Array, "U B"] | None = None
    swing: Float[Array, "U B"] | None = None

    @property
    def alive(self) -> Bool[Array, "U B"]:
        return self.health > 0


class Battle(NamedTuple):
    """The units, and the point that each enemy makes for when it sees no one."""

    units: Units
    goal_x: Float[Array, "E B"]
    goal_y: Float[Array, "E B"]


def kinds(battle_map: BattleMap, units: Units) -> Int[Array, "U #B"] | np.ndarray:
    """Each unit's kind: a constant, which costs nothing at run time, unless the map is shuffled."""
    return units.kind if battle_map.shuffled else np.array(battle_map.allies + battle_map.enemies)[:, None]


def lookup(table: np.ndarray, *index: Array | np.ndarray) -> Array:
    """`table[index]`, worked out while tracing if the index is a constant."""
    if all(isinstance(part, np.ndarray) for part in index):
        return jnp.asarray(table[index])
    return jnp.asarray(table)[index]


def figure(battle_map: BattleMap, units: Units, name: str) -> Array:
    """One field of `Unit` for every unit, shaped [U, B] or [U, 1]."""
    values = [getattr(unit, name) for unit in battle_map.roster]
    return lookup(
        np.array(values, bool if isinstance(values[0], bool) else np.float32), kinds(battle_map, units)
    )


def damage_table(battle_map: BattleMap, on_shield: bool = False) -> np.ndarray:
    """Damage for each attacker's kind (rows) and target's kind (columns)."""
    roster = battle_map.roster
    return np.array(
        [[attacker.damage_to(target, on_shield) for target in roster] for attacker in roster], np.float32
    )


def squared_distances(units: Units, rows: slice, columns: slice) -> Float[Array, "rows columns B"]:
    dx = units.x[None, columns] - units.x[rows, None]
    dy = units.y[None, columns] - units.y[rows, None]
    return dx * dx + dy * dy


def within(
    battle_map: BattleMap, units: Units, limit: str, rows: slice, columns: slice
) -> Bool[Array, "rows columns B"]:
    """Whether both units live and the column's is inside the row's `limit`, such as its sight."""
    near = squared_distances(units, rows, columns) < figure(battle_map, units, limit)[rows, None] ** 2
    return near & units.alive[rows, None] & units.alive[None, columns]


def attackable(
    battle_map: BattleMap, units: Units, limit: str, rows: slice, columns: slice
) -> Bool[Array, "rows columns B"]:
    """Whether the column's unit is within the row's `limit` and can be hurt by it."""
    in_reach, hurts = within(battle_map, units, limit, rows, columns), damage_table(battle_map) > 0
    if hurts.all():
        return in_reach
    kind = kinds(battle_map, units)
    return in_reach & lookup(hurts, kind[rows, None], kind[None, columns])


def healable(battle_map: BattleMap, units: Units, team: slice) -> Bool[Array, "rows columns B"]:
    """Whether the row's unit is a healer, and its team-mate in the column a patient in reach."""
    heals, biological = figure(battle_map, units, "heals"), figure(battle_map, units, "biological")
    return within(battle_map, units, "order_range", team, team) & heals[team, None] & biological[None, team]
