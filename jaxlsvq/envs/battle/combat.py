"""What units do to their targets in one tick: hits, shields, regeneration and healing."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int, Shaped

from jaxlsvq.envs.battle import units as rules
from jaxlsvq.envs.battle.maps import BattleMap
from jaxlsvq.envs.battle.state import Units, figure
from jaxlsvq.envs.battle.units import TICK
from jaxlsvq.ops.trees import sum_over


class Orders(NamedTuple):
    """What each unit's action means for every tick of the step. `reach` is centre to centre."""

    dx: Float[Array, "U B"]
    dy: Float[Array, "U B"]
    target: Int[Array, "U B"]
    damage: Float[Array, "U B"]
    shield_damage: Float[Array, "U B"]
    healing: Bool[Array, "U B"]
    reload: Float[Array, "U B"]
    reach: Float[Array, "U #B"]
    pursues: Bool[Array, "U B"]
    marches: Bool[Array, "U B"]


def fight(battle_map: BattleMap, units: Units, orders: Orders, engaged: Bool[Array, "U B"]) -> Units:
    """A tick's hits, then its regeneration and healing."""
    hits = fires = engaged & (orders.damage > 0) & (units.gauge <= 0)
    gauge = jnp.where(fires, orders.reload, units.gauge - TICK)
    if units.swing is not None:
        hits = jnp.float32(fires) + (engaged & (units.swing > 0) & (units.swing <= TICK))
        begun = fires & figure(battle_map, units, "hits_twice")
        units = units._replace(swing=jnp.where(begun, rules.BETWEEN_HITS, jnp.maximum(units.swing - TICK, 0)))
    hurt = _received(orders.target, hits * orders.damage)
    if units.shield is not None and units.calm is not None:
        struck = _received(orders.target, hits * orders.shield_damage)
        hurt *= jnp.maximum(struck - units.shield, 0) / jnp.maximum(struck, 1e-9)
        calm = jnp.where(struck > 0, 0, units.calm + TICK)
        refill = rules.SHIELD_RATE * TICK * ((calm >= rules.SHIELD_DELAY) & units.alive)
        shield = jnp.clip(units.shield - struck + refill, 0, figure(battle_map, units, "shield"))
        units = units._replace(shield=shield, calm=calm)
    units = units._replace(health=jnp.maximum(units.health - hurt, 0))
    if battle_map.has("regeneration"):
        regained = units.health + units.alive * figure(battle_map, units, "regeneration") * TICK
        units = units._replace(health=jnp.minimum(regained, figure(battle_map, units, "health")))
    if not battle_map.has("heals"):
        return units._replace(gauge=gauge)
    health, energy = _heal(battle_map, units, orders, engaged)
    return units._replace(health=health, gauge=jnp.where(figure(battle_map, units, "heals"), energy, gauge))


def _heal(battle_map: BattleMap, units: Units, orders: Orders, engaged: Array) -> tuple[Array, Array]:
    """Health and energy after a tick's healing. It follows the tick's damage, so it revives no one."""
    full = figure(battle_map, units, "health")
    missing = targeted(jnp.where(units.alive, full - units.health, 0), orders.target)
    affordable = jnp.minimum(rules.HEAL_RATE * TICK, units.gauge / rules.ENERGY_PER_HEALTH)
    given = jnp.where(engaged & orders.healing, jnp.minimum(missing, affordable), 0)
    energy = units.gauge - given * rules.ENERGY_PER_HEALTH + rules.ENERGY_RATE * TICK
    health = jnp.minimum(units.health + _received(orders.target, given), full)
    return health, jnp.minimum(energy, rules.MAX_ENERGY)


def targeted(values: Shaped[Array, "U B"], target: Int[Array, "U B"]) -> Shaped[Array, "U B"]:
    """For each unit, its target's value."""
    return jnp.take_along_axis(values, target, axis=0, mode="promise_in_bounds")


def _received(target: Array, amount: Array) -> Array:
    """For each unit, the sum of the amounts aimed at it."""
    units = jnp.arange(len(target))[:, None]
    return sum_over(lambda aim, dealt: jnp.where(aim == units, dealt, 0), target, amount)
