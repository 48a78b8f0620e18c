"""What agents and mixers see, in SMAX's layout. Results have environments as their first axis."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float

from jaxlsvq.envs.battle.maps import FIRST_TARGET, MAP_SIZE, STOP, BattleMap
from jaxlsvq.envs.battle.physics import heading
from jaxlsvq.envs.battle.state import Units, attackable, figure, healable, within
from jaxlsvq.envs.battle.units import MAX_ENERGY

OWN_FEATURES = 4
"""Health, x, y and cooldown; the kind's bits follow."""

SEEN_FEATURES = 7
"""Health, offset (2), last move (2), last target and cooldown; the kind's bits follow."""


def obs_size(battle_map: BattleMap) -> int:
    bits = len(battle_map.roster)
    return (SEEN_FEATURES + bits) * (battle_map.units - 1) + OWN_FEATURES + bits


def state_size(battle_map: BattleMap) -> int:
    return (OWN_FEATURES + len(battle_map.roster) + 2) * battle_map.units


def observations(battle_map: BattleMap, units: Units) -> Float[Array, "B N O"]:
    """Each agent's view of every other unit in sight, then of itself. A dead agent sees zeros."""
    agents, count = len(battle_map.allies), battle_map.units
    cooldown = _cooldown(battle_map, units)
    last_action = np.where(
        np.arange(count)[:, None] < agents,
        battle_map.action_count(battle_map.allies) - 1,
        battle_map.action_count(battle_map.enemies) - 1,
    ).astype(np.float32)
    aimed = jnp.where(units.action >= FIRST_TARGET, units.action / last_action, 0)
    table = _table(battle_map, units, [units.x, units.y, *heading(units.action), aimed, cooldown])

    # Slot j shows unit j, or unit j + 1 from the agent's own index on.
    before_self = np.arange(count - 1) < np.arange(agents)[:, None]
    visible = within(battle_map, units, "sight", slice(agents), slice(None))
    visible = jnp.where(before_self[..., None], visible[:, :-1], visible[:, 1:]).transpose(2, 0, 1)
    others = jnp.where(before_self[..., None], table[:, None, :-1], table[:, None, 1:])
    is_position = np.isin(np.arange(table.shape[-1]), (1, 2))
    origin = jnp.where(is_position, table[:, :agents], 0)
    scale = jnp.where(is_position, 1 / figure(battle_map, units, "sight")[:agents].T[..., None], 1)
    seen = jnp.where(visible[..., None], (others - origin[:, :, None]) * scale[:, :, None], 0)

    own = _own_features(battle_map, units, cooldown)[:, :agents]
    return jnp.concatenate([seen.reshape(*own.shape[:2], -1), own], axis=-1)


def global_state(battle_map: BattleMap, units: Units) -> Float[Array, "B S"]:
    """SMAX's world state with every value scaled to about [0, 1]. A healer's cooldown slot has its energy."""
    gauge = jnp.where(figure(battle_map, units, "heals"), units.gauge / MAX_ENERGY, _cooldown(battle_map, units))
    features = _own_features(battle_map, units, gauge)
    kind = units.kind.T / np.float32(len(battle_map.roster) - 1)
    team = jnp.broadcast_to(np.float32(np.arange(battle_map.units) >= len(battle_map.allies)), kind.shape)
    return jnp.concatenate([features.reshape(len(features), -1), team, kind], axis=-1)


def legal_actions(battle_map: BattleMap, units: Units) -> Bool[Array, "B N A"]:
    """The living may move; anyone may stop; targets are those in reach that the unit can hurt or heal."""
    agents, actions = len(battle_map.allies), battle_map.action_count(battle_map.allies)
    allies = slice(agents)

    def as_actions(targets: Array) -> Array:
        return jnp.pad(targets, ((0, 0), (FIRST_TARGET, actions - FIRST_TARGET - targets.shape[1]), (0, 0)))

    action = np.arange(actions)[:, None]
    legal = (action == STOP) | ((action < STOP) & units.alive[allies, None])
    legal |= as_actions(attackable(battle_map, units, allies, slice(agents, None)))
    if battle_map.has_healers:
        legal |= as_actions(healable(battle_map, units, allies))
    return legal.transpose(2, 0, 1)


def _cooldown(battle_map: BattleMap, units: Units) -> Array:
    left = jnp.clip(units.gauge / figure(battle_map, units, "cooldown"), 0, 1)
    return jnp.where(figure(battle_map, units, "heals"), 0, left)


def _own_features(battle_map: BattleMap, units: Units, gauge: Array) -> Array:
    table = _table(battle_map, units, [units.x / MAP_SIZE, units.y / MAP_SIZE, gauge])
    return jnp.where(units.alive.T[..., None], table, 0)


def _table(battle_map: BattleMap, units: Units, columns: list[Array]) -> Float[Array, "B U features"]:
    """Each unit's health fraction, the given columns and its kind's bits."""
    health = units.health / figure(battle_map, units, "health")
    bits = jax.nn.one_hot(units.kind, len(battle_map.roster), axis=0)
    return jnp.concatenate([jnp.stack([health, *columns]), bits]).transpose(2, 1, 0)
