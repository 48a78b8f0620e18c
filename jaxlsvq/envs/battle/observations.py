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
    own = _own_features(battle_map, units, cooldown)[:, :agents]
    return jnp.concatenate([_others(battle_map, units, table), own], axis=-1)


def _others(battle_map: BattleMap, units: Units, table: Float[Array, "B U features"]) -> Array:
    """The table without the agent's own row, with positions made relative and unseen units zeroed.

    The work is done on flat rows. A short last axis of features would leave a CPU's vector lanes idle.
    """
    agents, (batch, count, width) = len(battle_map.allies), table.shape
    slot, feature = np.divmod(np.arange((count - 1) * width), width)
    agent, flat = np.arange(agents)[:, None], table.reshape(batch, 1, -1)
    # Slot j shows unit j, or unit j + 1 from the agent's own index on.
    others = jnp.where(slot < agent, flat[..., :-width], flat[..., width:])
    origin = jnp.where(feature == 1, units.x[:agents].T[..., None], units.y[:agents].T[..., None])
    sight = figure(battle_map, units, "sight")[:agents].T[..., None]
    others = jnp.where((feature == 1) | (feature == 2), (others - origin) * (1 / sight), others)

    visible = within(battle_map, units, "sight", slice(agents), slice(None))
    visible = jnp.where((np.arange(count - 1) < agent)[..., None], visible[:, :-1], visible[:, 1:])
    by_slot = visible.transpose(2, 0, 1).reshape(-1, count - 1).astype(jnp.float32)
    return others * (by_slot @ np.float32(np.arange(count - 1)[:, None] == slot)).reshape(others.shape)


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
