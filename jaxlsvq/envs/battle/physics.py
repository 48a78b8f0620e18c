"""One step of a battle: eight ticks of moving, shooting, healing and shoving."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from jaxlsvq.envs.battle import units as rules
from jaxlsvq.envs.battle.combat import Orders, fight, targeted
from jaxlsvq.envs.battle.maps import FIRST_TARGET, MAP_SIZE, STOP, BattleMap
from jaxlsvq.envs.battle.state import Units, damage_table, figure, kinds, lookup
from jaxlsvq.envs.battle.units import TICK
from jaxlsvq.ops.trees import sum_over
from jaxlsvq.types import TimeStep

WIN_BONUS = 1.0
ARRIVAL_MARGIN = 0.05


def heading(action: Int[Array, "*shape"]) -> tuple[Float[Array, "*shape"], Float[Array, "*shape"]]:
    """The unit vector of a move; zero for any other action."""
    north, east, south, west = ((action == move).astype(jnp.float32) for move in range(4))
    return east - west, north - south


def advance(
    battle_map: BattleMap, units: Units, action: Int[Array, "U B"], draw: Float[Array, "U B"]
) -> Units:
    """The units one step later. `draw` is uniform and sets the jitter of each weapon's next cooldown.

    A weapon that fires twice in a step, as no stock one does, has the same jitter both times.
    """
    orders = _orders(battle_map, units, action, draw)
    if units.swing is not None:
        units = units._replace(swing=jnp.where(action == units.action, units.swing, 0))
    units = lax.fori_loop(0, rules.TICKS_PER_STEP, lambda _, units: _tick(battle_map, units, orders), units)
    return units._replace(action=action.astype(units.action.dtype))


def outcome(battle_map: BattleMap, before: Units, after: Units) -> TimeStep:
    """SMAX's reward and ending, with shields as health. Net healing pays nothing. Healers alone have lost."""
    allies = len(battle_map.allies)
    lost, full = before.health - after.health, figure(battle_map, after, "health")
    if before.shield is not None and after.shield is not None:
        lost, full = lost + before.shield - after.shield, full + figure(battle_map, after, "shield")
    fighting = after.alive & ~figure(battle_map, after, "heals")
    allies_fight, enemies_fight = fighting[:allies].any(axis=0), fighting[allies:].any(axis=0)
    won = allies_fight & ~enemies_fight
    reward = jnp.maximum((lost / full)[allies:].mean(axis=0), 0) + WIN_BONUS * won
    return TimeStep(reward, terminated=~(allies_fight & enemies_fight), won=won)


def shove(battle_map: BattleMap, units: Units) -> Units:
    """Push overlapping living units apart. Fliers and ground units pass through each other."""
    radius, flies = figure(battle_map, units, "radius"), figure(battle_map, units, "flies")

    def push_from(
        x: Array, y: Array, its_radius: Array, it_flies: Array, it_lives: Array
    ) -> tuple[Array, Array]:
        dx, dy = units.x - x, units.y - y
        touching = jnp.where(flies == it_flies, radius + its_radius, 0)
        overlap = jnp.maximum(touching / (jnp.sqrt(dx * dx + dy * dy) + 1e-6) - 1, 0)
        push = jnp.where(units.alive & it_lives, overlap / 2, 0)
        return dx * push, dy * push

    east, north = sum_over(push_from, units.x, units.y, radius, flies, units.alive)
    return units._replace(x=units.x + east, y=units.y + north)


def targets(
    battle_map: BattleMap, units: Units, action: Int[Array, "U B"]
) -> tuple[Int[Array, "U B"], Bool[Array, "U B"]]:
    """The unit that each action aims at, and whether it aims at all."""
    allies, count = len(battle_map.allies), battle_map.units
    is_ally, heals = _is_ally(battle_map), figure(battle_map, units, "heals")
    slot = action - FIRST_TARGET
    # As in SMAX, the enemy numbers its targets from the far end of their team.
    target = jnp.where(
        is_ally, jnp.where(heals, 0, allies) + slot, jnp.where(heals, count, allies) - 1 - slot
    )
    aims = (slot >= 0) & (slot < jnp.where(is_ally == heals, allies, count - allies))
    return jnp.where(aims, target, 0), aims


def _is_ally(battle_map: BattleMap) -> np.ndarray:
    return np.arange(battle_map.units)[:, None] < len(battle_map.allies)


def _orders(battle_map: BattleMap, units: Units, action: Array, draw: Array) -> Orders:
    target, aims = targets(battle_map, units, action)
    is_ally, heals = _is_ally(battle_map), figure(battle_map, units, "heals")
    damage, shield_damage = (
        aims
        * lookup(damage_table(battle_map, on_shield), kinds(battle_map, units), targeted(units.kind, target))
        for on_shield in (False, True)
    )

    def of_target(name: str) -> Array:
        return targeted(jnp.broadcast_to(figure(battle_map, units, name), target.shape), target)

    reach, melee = figure(battle_map, units, "reach"), figure(battle_map, units, "melee")
    if battle_map.has("melee"):
        reach += melee * (figure(battle_map, units, "radius") + of_target("radius"))
    stride = figure(battle_map, units, "speed") * TICK
    east, north = heading(action)
    return Orders(
        east * stride,
        north * stride,
        target,
        damage,
        shield_damage,
        healing=aims & heals & of_target("biological"),
        reload=figure(battle_map, units, "cooldown") + TICK * (3 * draw - 1),
        reach=reach,
        pursues=aims & melee,
        marches=(action < STOP) & ~is_ally & ~heals & (battle_map.ground is not None),
    )


def _tick(battle_map: BattleMap, units: Units, orders: Orders) -> Units:
    gap_x, gap_y = targeted(units.x, orders.target) - units.x, targeted(units.y, orders.target) - units.y
    in_reach = gap_x * gap_x + gap_y * gap_y < orders.reach**2
    both_live = units.alive & (targeted(units.health, orders.target) > 0)
    fought = fight(battle_map, units, orders, in_reach & both_live)
    dx, dy = orders.dx, orders.dy
    if battle_map.ground or battle_map.has("melee"):
        dx, dy = _steer(battle_map, units, orders._replace(pursues=orders.pursues & both_live & ~in_reach))
    x = jnp.where(units.alive, jnp.clip(units.x + dx, 0, MAP_SIZE), units.x)
    y = jnp.where(units.alive, jnp.clip(units.y + dy, 0, MAP_SIZE), units.y)
    if battle_map.ground is None:
        inside = (x > 0) & (x < MAP_SIZE) & (y > 0) & (y < MAP_SIZE)
        return shove(battle_map, fought._replace(x=x, y=y, health=jnp.where(inside, fought.health, 0)))
    moved, flies = shove(battle_map, fought._replace(x=x, y=y)), figure(battle_map, units, "flies")
    x, y = battle_map.ground.terrain.blocked(
        units.x, units.y, moved.x, moved.y, figure(battle_map, units, "radius")
    )
    return moved._replace(
        x=jnp.where(flies, moved.x.clip(0, MAP_SIZE), x), y=jnp.where(flies, moved.y.clip(0, MAP_SIZE), y)
    )


def _steer(battle_map: BattleMap, units: Units, orders: Orders) -> tuple[Array, Array]:
    """A tick's moves, where some units walk to their targets or march to the goal."""
    goal_x, goal_y = targeted(units.x, orders.target), targeted(units.y, orders.target)
    # Pursuers stop just inside their reach.
    left = jnp.hypot(goal_x - units.x, goal_y - units.y) - orders.reach + ARRIVAL_MARGIN
    if ground := battle_map.ground:
        goal_x, goal_y = (
            jnp.where(orders.marches, *pair) for pair in zip(ground.goal, (goal_x, goal_y), strict=True)
        )
        left = jnp.where(orders.marches, jnp.hypot(goal_x - units.x, goal_y - units.y), left)
        way_x, way_y = ground.terrain.waypoint(units.x, units.y, goal_x, goal_y)
        flies = figure(battle_map, units, "flies")
        goal_x, goal_y = jnp.where(flies, goal_x, way_x), jnp.where(flies, goal_y, way_y)
    dx, dy, walks = goal_x - units.x, goal_y - units.y, orders.pursues | orders.marches
    scale = jnp.minimum(figure(battle_map, units, "speed") * TICK, left) / (jnp.hypot(dx, dy) + 1e-6)
    return jnp.where(walks, scale * dx, orders.dx), jnp.where(walks, scale * dy, orders.dy)
