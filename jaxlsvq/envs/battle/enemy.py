"""The scripted opponent: SMAX's closest-target rule, and rules for melee units and healers."""

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from jaxlsvq.envs.battle.maps import FIRST_TARGET, STOP, BattleMap
from jaxlsvq.envs.battle.state import Battle, Units, attackable, figure, healable, squared_distances, within
from jaxlsvq.envs.battle.units import TICK, TICKS_PER_STEP
from jaxlsvq.ops.choice import random_legal


def enemy_actions(battle_map: BattleMap, battle: Battle, draw: Float[Array, "E B"]) -> Int[Array, "E B"]:
    """Stay on the last target, else shoot the closest, else chase someone in sight, else go to the goal.

    `draw` is uniform and picks whom to chase. A melee unit takes the closest that it notices, and else
    keeps after its last target. Among walls no one is chased on sight, and a move means marching to the goal.
    """
    units, count = battle.units, len(battle_map.allies)
    enemies, allies = slice(count, None), slice(count - 1, None, -1)

    shootable = attackable(battle_map, units, "notice_range", enemies, allies)
    last = units.action[enemies, None].astype(jnp.int32) - FIRST_TARGET == jnp.arange(count)[:, None]
    if battle_map.has("melee"):
        melee = figure(battle_map, units, "melee")[enemies, None]
        shootable, last = shootable | (melee & last & units.alive[None, allies]), last & ~melee
    distance = jnp.where(last, -1, squared_distances(units, enemies, allies))
    attack = FIRST_TARGET + jnp.argmin(jnp.where(shootable, distance, jnp.inf), axis=1)

    visible = within(battle_map, units, "sight", enemies, allies) & (battle_map.ground is None)
    chased, sees = random_legal(jnp.moveaxis(visible, 1, -1), draw), visible.any(axis=1)
    goal_x = jnp.where(sees, jnp.take_along_axis(units.x[allies], chased, axis=0), battle.goal_x)
    goal_y = jnp.where(sees, jnp.take_along_axis(units.y[allies], chased, axis=0), battle.goal_y)
    move = _move_along(goal_x - units.x[enemies], goal_y - units.y[enemies])

    action = jnp.where(shootable.any(axis=1), attack, move)
    if not battle_map.has("heals"):
        return action
    return jnp.where(figure(battle_map, units, "heals")[enemies], _healer_actions(battle_map, units), action)


def _healer_actions(battle_map: BattleMap, units: Units) -> Array:
    """Heal the hurt team-mate of lowest health fraction in reach, else fly to the fighters' centre."""
    team = slice(len(battle_map.allies), None)
    fraction = (units.health / figure(battle_map, units, "health"))[team]
    hurt = units.health[team] < figure(battle_map, units, "health")[team]
    patients = healable(battle_map, units, team) & hurt
    heal = FIRST_TARGET + jnp.argmin(jnp.where(patients, fraction, jnp.inf)[:, ::-1], axis=1)

    fighting = (units.alive & ~figure(battle_map, units, "heals"))[team]
    share = fighting / jnp.maximum(fighting.sum(axis=0), 1)
    dx = (share * units.x[team]).sum(axis=0) - units.x[team]
    dy = (share * units.y[team]).sum(axis=0) - units.y[team]
    # A move that overshot the centre could carry it over the lethal edge.
    stride = figure(battle_map, units, "speed")[team] * TICK * TICKS_PER_STEP
    follow = jnp.where(jnp.maximum(abs(dx), abs(dy)) < stride, STOP, _move_along(dx, dy))
    return jnp.where(patients.any(axis=1), heal, follow)


def _move_along(dx: Array, dy: Array) -> Array:
    return jnp.argmax(jnp.stack([dy, dx, -dy, -dx]), axis=0)
