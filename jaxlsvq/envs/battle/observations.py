"""What agents and mixers see, in SMAX's layout. Results have environments as their first axis."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental.layout import Layout, with_layout_constraint
from jaxtyping import Bool, Float

from jaxlsvq.envs.battle.maps import FIRST_TARGET, MAP_SIZE, STOP, BattleMap
from jaxlsvq.envs.battle.physics import heading
from jaxlsvq.envs.battle.state import Units, attackable, figure, healable
from jaxlsvq.envs.battle.units import MAX_ENERGY
from jaxlsvq.types import UnitSlots

OWN_FEATURES = 4
"""Health, x, y and cooldown; the closing features follow."""

SEEN_FEATURES = 7
"""Health, offset (2), last move (2), last target and cooldown; the closing features follow."""


def _closing_features(battle_map: BattleMap) -> int:
    """The shield, on maps that have any, and the kind's bits."""
    return battle_map.has("shield") + len(battle_map.roster)


def unit_slots(battle_map: BattleMap) -> UnitSlots:
    features = SEEN_FEATURES + _closing_features(battle_map)
    return UnitSlots(len(battle_map.allies) - 1, len(battle_map.enemies), features)


def obs_size(battle_map: BattleMap) -> int:
    others = unit_slots(battle_map).features * (battle_map.units - 1)
    return others + OWN_FEATURES + _closing_features(battle_map)


def state_size(battle_map: BattleMap) -> int:
    return (OWN_FEATURES + _closing_features(battle_map) + 2) * battle_map.units


def observations(battle_map: BattleMap, units: Units) -> Float[Array, "B N O"]:
    """Each agent's view of every other unit in sight, then of itself. A dead agent sees zeros."""
    agents, size = len(battle_map.allies), obs_size(battle_map)
    table = _seen_features(battle_map, units)
    slot, feature = np.divmod(np.arange(size), table.shape[1])

    def in_slots(values: Float[Array, "U #features B"]) -> Float[Array, "B N O"]:
        """Slot j shows unit j, or unit j + 1 from the agent's own index on."""
        rows = _laid_out(_laid_out(jnp.concatenate([values, values[:1]])).transpose(2, 0, 1))
        rows = _laid_out(jnp.broadcast_to(rows, (*rows.shape[:2], table.shape[1]))).reshape(len(rows), 1, -1)
        early = slot < np.arange(agents)[:, None]
        return jnp.where(early, rows[..., :size], rows[..., table.shape[1] :][..., :size])

    # Sight is worked out for each feature, which is quicker than spreading a unit's over its columns.
    # The dead are infinitely far away.
    x, y = jnp.where(units.alive, units.x, jnp.inf), units.y
    sight = jnp.broadcast_to(figure(battle_map, units, "sight"), x.shape)
    own_x, own_y, sight = (_laid_out(each[:agents].T[..., None]) for each in (x, y, sight))
    dx, dy = in_slots(x[:, None]) - own_x, in_slots(y[:, None]) - own_y
    shown = jnp.where(
        feature == 1, dx * (1 / sight), jnp.where(feature == 2, dy * (1 / sight), in_slots(table))
    )
    others = _laid_out(jnp.where(dx * dx + dy * dy < sight**2, shown, 0))
    own = _own_features(battle_map, units, _cooldown(battle_map, units))[:agents].transpose(2, 0, 1)
    # Each reader would otherwise make this update on a copy of its own.
    return _laid_out(lax.dynamic_update_slice(others, own, (0, 0, size - own.shape[-1])))


def _seen_features(battle_map: BattleMap, units: Units) -> Float[Array, "U features B"]:
    last_action = np.where(
        np.arange(battle_map.units)[:, None] < len(battle_map.allies),
        battle_map.action_count(battle_map.allies) - 1,
        battle_map.action_count(battle_map.enemies) - 1,
    ).astype(np.float32)
    aimed = jnp.where(units.action >= FIRST_TARGET, units.action / last_action, 0)
    columns = [units.x, units.y, *heading(units.action), aimed, _cooldown(battle_map, units)]
    return _table(battle_map, units, columns)


def global_state(battle_map: BattleMap, units: Units) -> Float[Array, "B S"]:
    """SMAX's world state with every value scaled to about [0, 1]. A healer's cooldown slot has its energy."""
    gauge = jnp.where(
        figure(battle_map, units, "heals"), units.gauge / MAX_ENERGY, _cooldown(battle_map, units)
    )
    features = _own_features(battle_map, units, gauge).reshape(-1, gauge.shape[-1])
    kind = units.kind / np.float32(max(len(battle_map.roster) - 1, 1))
    team = jnp.broadcast_to(np.arange(battle_map.units)[:, None] >= len(battle_map.allies), kind.shape)
    return jnp.concatenate([features, team, kind]).T


def legal_actions(battle_map: BattleMap, units: Units) -> Bool[Array, "B N A"]:
    """The living may move; anyone may stop; targets are those in reach that the unit can hurt or heal."""
    agents, actions = len(battle_map.allies), battle_map.action_count(battle_map.allies)
    allies = slice(agents)

    def as_actions(targets: Array) -> Array:
        return jnp.pad(targets, ((0, 0), (FIRST_TARGET, actions - FIRST_TARGET - targets.shape[1]), (0, 0)))

    action = np.arange(actions)[:, None]
    legal = (units.alive[allies, None] & (action < STOP)) | (action == STOP)
    legal |= as_actions(attackable(battle_map, units, "order_range", allies, slice(agents, None)))
    if battle_map.has("heals"):
        legal |= as_actions(healable(battle_map, units, allies))
    return legal.transpose(2, 0, 1)


def _cooldown(battle_map: BattleMap, units: Units) -> Array:
    left = jnp.clip(units.gauge / figure(battle_map, units, "cooldown"), 0, 1)
    return jnp.where(figure(battle_map, units, "heals"), 0, left)


def _own_features(battle_map: BattleMap, units: Units, gauge: Array) -> Float[Array, "U features B"]:
    table = _table(battle_map, units, [units.x / MAP_SIZE, units.y / MAP_SIZE, gauge])
    return jnp.where(units.alive[:, None], table, 0)


def _table(battle_map: BattleMap, units: Units, columns: list[Array]) -> Float[Array, "U features B"]:
    """Each unit's health fraction, the given columns and the closing features."""
    if units.shield is not None:
        columns = [*columns, units.shield / jnp.maximum(figure(battle_map, units, "shield"), 1e-9)]
    health = units.health / figure(battle_map, units, "health")
    bits = jax.nn.one_hot(units.kind, len(battle_map.roster), axis=1)
    return jnp.concatenate([jnp.stack([health, *columns], axis=1), bits], axis=1)


def _laid_out(values: Array) -> Array:
    """The same values, which a CPU writes to memory row by row.

    XLA would fuse a transpose or a repeat into the loop that writes the observations, and that loop would
    then take one number at a time.
    """

    def by_rows(values: Array) -> Array:
        return lax.optimization_barrier(with_layout_constraint(values, Layout(tuple(range(values.ndim)))))

    return lax.platform_dependent(values, cpu=by_rows, default=lambda same: same)
