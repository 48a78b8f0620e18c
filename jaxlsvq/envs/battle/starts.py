"""Where a battle begins, with SMAX's distributions."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from jaxlsvq.envs.battle.maps import MAP_SIZE, STOP, BattleMap
from jaxlsvq.envs.battle.physics import shove
from jaxlsvq.envs.battle.state import Battle, Units, figure
from jaxlsvq.envs.battle.units import START_ENERGY

SPREAD = 2.0
CENTRE = MAP_SIZE / 2
CORNERS = 4
STOCK_FOOTPRINT = 30 * 0.375**2
"""The squared radii of the most crowded stock team. A larger one starts more widely spread."""


def draw_count(battle_map: BattleMap) -> int:
    """How many uniform numbers `start` needs."""
    units = battle_map.units
    return 3 * units + len(battle_map.allies) + CORNERS + 2 if battle_map.shuffled else 2 * units


def start(battle_map: BattleMap, draws: Float[Array, "R B"]) -> Battle:
    """A new battle, from uniform numbers."""
    count, allies = battle_map.units, len(battle_map.allies)
    place, rest = draws[: 2 * count].reshape(2, count, -1), draws[2 * count :]
    if battle_map.shuffled:
        team = (rest[:allies] * len(battle_map.roster)).astype(jnp.int8)
        kind = jnp.concatenate([team, team])
        x, y = jnp.where(rest[allies] < 0.5, _surrounded(place, rest[allies + 1 :]), _reflected(place))
    else:
        kind = jnp.broadcast_to(
            np.array(battle_map.allies + battle_map.enemies, np.int8)[:, None], place[0].shape
        )
        x, y = _facing(battle_map, place)
    zeros = jnp.zeros_like(x)
    units = Units(x, y, zeros, zeros, kind, action=jnp.full(x.shape, STOP, jnp.int16))
    units = units._replace(
        health=zeros + figure(battle_map, units, "health"),
        gauge=zeros + START_ENERGY * figure(battle_map, units, "heals"),
    )
    if battle_map.has("shield"):
        units = units._replace(shield=zeros + figure(battle_map, units, "shield"), calm=zeros)
    if battle_map.has("hits_twice"):
        units = units._replace(swing=zeros)
    if battle_map.ground:
        return Battle(units, *(jnp.full_like(x[allies:], each) for each in battle_map.ground.goal))
    units = shove(battle_map, units)
    return Battle(units, goal_x=MAP_SIZE - units.x[allies:], goal_y=MAP_SIZE - units.y[allies:])


def _facing(battle_map: BattleMap, place: Array) -> Array:
    """The map's own starts, or each team scattered about the middle of its half."""
    if battle_map.ground:
        return jnp.broadcast_to(battle_map.ground.starts.T[..., None], place.shape)
    teams = battle_map.allies, battle_map.enemies
    footprints = np.array([sum(battle_map.roster[kind].radius ** 2 for kind in team) for team in teams])
    spreads, sizes = SPREAD * np.sqrt(np.maximum(footprints / STOCK_FOOTPRINT, 1)), list(map(len, teams))
    x, y = (2 * place - 1) * np.repeat(spreads, sizes).astype(np.float32)[:, None] + CENTRE
    return jnp.stack([x + np.repeat([-CENTRE / 2, CENTRE / 2], sizes).astype(np.float32)[:, None], y])


def _reflected(place: Array) -> Array:
    """Allies anywhere in the west half, and their mirror images as enemies."""
    x, y = place[:, : place.shape[1] // 2]
    return jnp.stack(
        [jnp.concatenate([CENTRE * x, MAP_SIZE - CENTRE * x]), MAP_SIZE * jnp.concatenate([y, y])]
    )


def _surrounded(place: Array, draws: Array) -> Array:
    """One team in the centre, and the other in four groups on the diagonals."""
    count = place.shape[1]
    allies_inside, depths, groups = draws[0] < 0.5, draws[1 : 1 + CORNERS], draws[1 + CORNERS :][:count]
    group = (groups * CORNERS).astype(jnp.int32)
    inside = (np.arange(count)[:, None] < count // 2) == allies_inside
    distance = jnp.where(inside, 0, CENTRE * jnp.take_along_axis(depths, group, axis=0))
    direction = 2 * jnp.stack([group // 2, group % 2]) - 1
    return CENTRE + distance * direction + SPREAD * (2 * place - 1)
