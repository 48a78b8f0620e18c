"""One step of a battle: eight ticks of moving, shooting, healing and shoving."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from jaxlsvq.envs.battle import units as rules
from jaxlsvq.envs.battle.maps import FIRST_TARGET, MAP_SIZE, BattleMap
from jaxlsvq.envs.battle.state import Units, damage_table, figure, kinds, lookup
from jaxlsvq.envs.battle.units import TICK
from jaxlsvq.types import TimeStep

WIN_BONUS = 1.0


class Orders(NamedTuple):
    """What each unit's action means for every tick of the step."""

    dx: Float[Array, "U B"]
    dy: Float[Array, "U B"]
    target: Int[Array, "U B"]
    damage: Float[Array, "U B"]
    healing: Bool[Array, "U B"]
    reload: Float[Array, "U B"]


def heading(action: Int[Array, "*shape"]) -> tuple[Float[Array, "*shape"], Float[Array, "*shape"]]:
    """The unit vector of a move; zero for any other action."""
    north, east, south, west = ((action == move).astype(jnp.float32) for move in range(4))
    return east - west, north - south


def advance(
    battle_map: BattleMap, units: Units, action: Int[Array, "U B"], draw: Float[Array, "U B"]
) -> Units:
    """The units one step later. `draw` is uniform and sets the jitter of each weapon's next cooldown.

    One draw a unit is enough, because no weapon fires twice in a step.
    """
    orders = _orders(battle_map, units, action, draw)
    units = lax.fori_loop(0, rules.TICKS_PER_STEP, lambda _, units: _tick(battle_map, units, orders), units)
    return units._replace(action=action.astype(units.action.dtype))


def outcome(battle_map: BattleMap, before: Units, after: Units) -> TimeStep:
    """SMAX's reward and ending. Net healing pays nothing, and a team of healers alone has lost."""
    allies = len(battle_map.allies)
    lost_health = (before.health - after.health) / figure(battle_map, after, "health")
    fighting = after.alive & ~figure(battle_map, after, "heals")
    allies_fight, enemies_fight = fighting[:allies].any(axis=0), fighting[allies:].any(axis=0)
    won = allies_fight & ~enemies_fight
    reward = jnp.maximum(lost_health[allies:].mean(axis=0), 0) + WIN_BONUS * won
    return TimeStep(reward, terminated=~(allies_fight & enemies_fight), won=won)


def shove(battle_map: BattleMap, units: Units) -> Units:
    """Push overlapping living units apart. Fliers and ground units pass through each other."""
    radius, flies = figure(battle_map, units, "radius"), figure(battle_map, units, "flies")
    dx, dy = units.x[None] - units.x[:, None], units.y[None] - units.y[:, None]
    touching = jnp.where(flies[None] == flies[:, None], radius[None] + radius[:, None], 0)
    overlap = jnp.maximum(touching / (jnp.sqrt(dx * dx + dy * dy) + 1e-6) - 1, 0)
    push = jnp.where(units.alive[None] & units.alive[:, None], overlap / 2, 0)
    return units._replace(x=units.x + (dx * push).sum(axis=0), y=units.y + (dy * push).sum(axis=0))


def _orders(battle_map: BattleMap, units: Units, action: Array, draw: Array) -> Orders:
    allies, count = len(battle_map.allies), battle_map.units
    is_ally, heals = np.arange(count)[:, None] < allies, figure(battle_map, units, "heals")
    slot = action - FIRST_TARGET
    # As in SMAX, the enemy numbers its targets from the far end of their team.
    target = jnp.where(
        is_ally, jnp.where(heals, 0, allies) + slot, jnp.where(heals, count, allies) - 1 - slot
    )
    aims = (slot >= 0) & (slot < jnp.where(is_ally == heals, allies, count - allies))
    target = jnp.where(aims, target, 0)
    damage = lookup(damage_table(battle_map), kinds(battle_map, units), _of(units.kind, target))
    patient = _of(jnp.broadcast_to(figure(battle_map, units, "biological"), target.shape), target)
    stride = figure(battle_map, units, "speed") * TICK
    east, north = heading(action)
    reload = figure(battle_map, units, "cooldown") + TICK * (3 * draw - 1)
    return Orders(east * stride, north * stride, target, aims * damage, aims & heals & patient, reload)


def _tick(battle_map: BattleMap, units: Units, orders: Orders) -> Units:
    gap_x, gap_y = _of(units.x, orders.target) - units.x, _of(units.y, orders.target) - units.y
    in_reach = gap_x * gap_x + gap_y * gap_y < figure(battle_map, units, "reach") ** 2
    engaged = in_reach & units.alive & (_of(units.health, orders.target) > 0)
    fires = engaged & (orders.damage > 0) & (units.gauge <= 0)
    health = jnp.maximum(units.health - _received(orders.target, fires * orders.damage), 0)
    gauge = jnp.where(fires, orders.reload, units.gauge - TICK)
    if battle_map.has_healers:
        health, energy = _heal(battle_map, units._replace(health=health), orders, engaged)
        gauge = jnp.where(figure(battle_map, units, "heals"), energy, gauge)
    x = jnp.where(units.alive, jnp.clip(units.x + orders.dx, 0, MAP_SIZE), units.x)
    y = jnp.where(units.alive, jnp.clip(units.y + orders.dy, 0, MAP_SIZE), units.y)
    inside = (x > 0) & (x < MAP_SIZE) & (y > 0) & (y < MAP_SIZE)
    return shove(battle_map, units._replace(x=x, y=y, health=jnp.where(inside, health, 0), gauge=gauge))


def _heal(battle_map: BattleMap, units: Units, orders: Orders, engaged: Array) -> tuple[Array, Array]:
    """Health and energy after a tick's healing. It follows the tick's damage, so it revives no one."""
    full = figure(battle_map, units, "health")
    missing = _of(jnp.where(units.alive, full - units.health, 0), orders.target)
    affordable = jnp.minimum(rules.HEAL_RATE * TICK, units.gauge / rules.ENERGY_PER_HEALTH)
    given = jnp.where(engaged & orders.healing, jnp.minimum(missing, affordable), 0)
    energy = units.gauge - given * rules.ENERGY_PER_HEALTH + rules.ENERGY_RATE * TICK
    health = jnp.minimum(units.health + _received(orders.target, given), full)
    return health, jnp.minimum(energy, rules.MAX_ENERGY)


def _of(values: Array, target: Array) -> Array:
    """For each unit, its target's value."""
    return jnp.take_along_axis(values, target, axis=0, mode="promise_in_bounds")


def _received(target: Array, amount: Array) -> Array:
    """For each unit, the sum of the amounts aimed at it."""
    return jnp.where(target[:, None] == jnp.arange(len(target))[:, None], amount[:, None], 0).sum(axis=0)
