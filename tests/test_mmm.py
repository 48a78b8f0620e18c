"""The rules of MMM and MMM2, against figures worked out by hand."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import words

from jaxlsvq.envs.battle import physics
from jaxlsvq.envs.battle.enemy import enemy_actions
from jaxlsvq.envs.battle.env import BattleEnv, transposed
from jaxlsvq.envs.battle.maps import FIRST_TARGET, MAPS, STOP
from jaxlsvq.envs.battle.state import Battle, Units, squared_distances
from jaxlsvq.ops.trees import select

MAP = MAPS["MMM2"]
ENV = BattleEnv(MAP)
MARAUDER, MARINE, MARINE_2, MEDIVAC = 0, 2, 3, 9
FOE_MARAUDER, FOE_MARINE, FOE_MARINE_2, FOE_MEDIVAC = 10, 13, 14, 21
FULL = [125] * 2 + [45] * 7 + [150] + [125] * 3 + [45] * 8 + [150]
NORTH, EAST, SOUTH, WEST = range(4)
_advance = jax.jit(lambda *arguments: physics.advance(MAP, *arguments))
_enemy_actions = jax.jit(lambda battle: enemy_actions(MAP, battle, jnp.zeros((12, 1))))


def field(places, health=(), gauge=()):
    """A battle in which only the placed units live."""
    fields = np.zeros((4, 22, 1), np.float32)
    for unit, (x, y) in places.items():
        fields[:, unit, 0] = (
            x,
            y,
            dict(health).get(unit, FULL[unit]),
            dict(gauge).get(unit, 50 * (FULL[unit] == 150)),
        )
    return Units(*fields, np.int8(MAP.allies + MAP.enemies)[:, None], np.full((22, 1), STOP, np.int16))


def step(units, orders):
    action = np.array([orders.get(unit, STOP) for unit in range(22)])[:, None]
    # A draw of a third is no jitter.
    return jax.device_get(_advance(units, action, np.full((22, 1), 1 / 3, np.float32)))


def attack(foe):
    return FIRST_TARGET + foe - 10


def heal(ally):
    return FIRST_TARGET + ally


def foe_action(units, foe):
    return int(_enemy_actions(Battle(units, np.zeros((12, 1), "f"), np.full((12, 1), 16, "f")))[foe - 10, 0])


def test_teams_and_limits():
    def names(battle_map, team):
        kinds = [battle_map.roster[kind].name for kind in team]
        return [kinds.count(name) for name in ("medivac", "marauder", "marine")]

    assert (
        names(MAP, MAP.allies)
        == names(MAP, MAPS["MMM"].allies)
        == names(MAP, MAPS["MMM"].enemies)
        == [1, 2, 7]
    )
    assert names(MAP, MAP.enemies) == [1, 3, 8]
    assert (MAPS["MMM"].max_steps, MAP.max_steps) == (108, 129)
    start = ENV.reset(jnp.asarray(words(0, 1, ENV.spec.noise_size))).units
    assert start.health[0].tolist() == FULL
    assert start.gauge[0].tolist() == [50 * (health == 150) for health in FULL]


@pytest.mark.parametrize(
    ("shooter", "target", "damage"),
    [
        (MARINE, FOE_MARINE, 6),
        (MARINE, FOE_MARAUDER, 6 - 1),
        (MARINE, FOE_MEDIVAC, 6 - 1),
        (MARAUDER, FOE_MARINE, 10),
        (MARAUDER, FOE_MARAUDER, 10 + 10 - 1),
        (MARAUDER, FOE_MEDIVAC, 0),
    ],
)
def test_armour_bonus_and_air(shooter, target, damage):
    before = field({shooter: (10, 16), target: (14, 16)})
    after = step(before, {shooter: attack(target)})
    assert FULL[target] - after.health[target, 0] == damage
    assert (after.x[shooter, 0], after.y[shooter, 0]) == (10, 16)
    assert ENV.view(transposed(before)).legal[0, shooter, attack(target)] == (damage > 0)


@pytest.mark.parametrize(
    ("shooter", "reach", "cooldown"), [(MARINE, 5, 0.8608 / 1.4), (MARAUDER, 6, 1.5 / 1.4)]
)
def test_reach_and_cooldown(shooter, reach, cooldown):
    near, far = (
        step(field({shooter: (10, 16), FOE_MARINE: (10 + reach + gap, 16)}), {shooter: attack(FOE_MARINE)})
        for gap in (-0.01, 0.01)
    )
    assert near.gauge[shooter, 0] == pytest.approx(cooldown - 7 / 16, abs=1e-6)
    assert (near.health[FOE_MARINE, 0] < 45, far.health[FOE_MARINE, 0]) == (True, 45)


def test_speeds_and_the_lethal_edge():
    after = step(
        field({MARAUDER: (5, 5), MARINE: (5, 10), MEDIVAC: (5, 15), FOE_MEDIVAC: (31, 5)}),
        dict.fromkeys(range(22), EAST),
    )
    np.testing.assert_allclose(after.x[[MARAUDER, MARINE, MEDIVAC], 0], [6.575, 6.575, 6.925], atol=1e-5)
    assert after.health[FOE_MEDIVAC, 0] == 0


def test_fliers_collide_only_with_fliers():
    after = step(field({MARINE: (10, 16), MEDIVAC: (10.5, 16), FOE_MEDIVAC: (11, 16)}), {})
    np.testing.assert_allclose(after.x[[MARINE, MEDIVAC, FOE_MEDIVAC], 0], [10, 10, 11.5], atol=1e-4)


REGAINED = 0.7875 / 2


@pytest.mark.parametrize(
    ("health", "energy", "distance", "healed", "energy_after"),
    [
        (20, 50, 4.9, 12.6 / 2, 50 - 6.3 * 0.33 + REGAINED),
        (43, 50, 4.9, 2, 50 - 2 * 0.33 + REGAINED),  # Never above full health.
        (20, 50, 5.1, 0, 50 + REGAINED),
        (20, 0, 4.9, REGAINED * 7 / 8 / 0.33, REGAINED / 8),  # Each tick spends what the last regained.
        (45, 199.9, 4.9, 0, 200),
        (0, 50, 4.9, 0, 50 + REGAINED),
    ],
)
def test_healing_and_energy(health, energy, distance, healed, energy_after):
    before = field({MEDIVAC: (10, 16), MARINE: (10 + distance, 16)}, {MARINE: health}, {MEDIVAC: energy})
    after = step(before, {MEDIVAC: heal(MARINE)})
    assert after.health[MARINE, 0] == pytest.approx(health + healed, abs=1e-4)
    assert after.gauge[MEDIVAC, 0] == pytest.approx(energy_after, abs=1e-4)


def test_a_medivac_targets_only_biological_allies_in_reach():
    places = {MEDIVAC: (10, 16), MARAUDER: (12, 16), MARINE: (16, 16), FOE_MARINE: (10, 18)}
    units = field(places, {MEDIVAC: 100})
    assert np.flatnonzero(ENV.view(transposed(units)).legal[0, MEDIVAC]).tolist() == [
        0,
        1,
        2,
        3,
        STOP,
        heal(MARAUDER),
    ]
    for illegal in (heal(MEDIVAC), attack(FOE_MARINE), attack(FOE_MEDIVAC)):
        np.testing.assert_array_equal(step(units, {MEDIVAC: illegal}).health, units.health)


def test_healing_does_not_undo_a_lethal_hit():
    before = field({MEDIVAC: (10, 16), MARINE: (12, 16), FOE_MARINE: (15, 16)}, {MARINE: 6})
    after = step(before, {MEDIVAC: heal(MARINE), FOE_MARINE: FIRST_TARGET + 9 - MARINE})
    assert after.health[MARINE, 0] == 0


def test_energy_is_in_the_state_and_in_no_observation():
    low, high = (
        ENV.view(transposed(field({MEDIVAC: (10, 16), MARINE: (12, 16)}, gauge={MEDIVAC: energy})))
        for energy in (0.5, 150)
    )
    np.testing.assert_array_equal(low.obs, high.obs)
    assert high.state[0, 7 * MEDIVAC : 7 * MEDIVAC + 7].tolist() == [1, 10 / 32, 0.5, 0.75, 0, 0, 1]


def test_the_enemy_medivac_heals_the_lowest_fraction_in_reach():
    places = {
        FOE_MEDIVAC: (20, 16),
        FOE_MARAUDER: (22, 16),
        FOE_MARINE: (20, 18),
        FOE_MARINE_2: (20, 25),
        MARINE: (3, 3),
    }
    units = field(places, {FOE_MARAUDER: 50, FOE_MARINE: 30, FOE_MARINE_2: 1})
    after = step(units, {FOE_MEDIVAC: foe_action(units, FOE_MEDIVAC)})
    np.testing.assert_allclose(
        after.health[[FOE_MARAUDER, FOE_MARINE, FOE_MARINE_2], 0], [56.3, 30, 1], atol=1e-4
    )


def test_the_enemy_medivac_otherwise_follows_its_team():
    units = field({FOE_MEDIVAC: (20, 16), FOE_MARINE: (19, 20), FOE_MARINE_2: (21, 22), MARINE: (17, 16)})
    assert foe_action(units, FOE_MEDIVAC) == NORTH


def test_enemies_shoot_the_closest_unit_that_they_can_hurt():
    units = field(
        {
            FOE_MARAUDER: (20, 16),
            FOE_MARINE: (20, 17),
            MEDIVAC: (19, 16),
            MARINE: (17, 16),
            MARINE_2: (16, 16),
        }
    )
    assert foe_action(units, FOE_MARINE) == FIRST_TARGET + 9 - MEDIVAC
    assert foe_action(units, FOE_MARAUDER) == FIRST_TARGET + 9 - MARINE


@pytest.mark.parametrize(
    ("living", "terminated", "won"),
    [
        ([MARINE, FOE_MARINE], False, False),
        ([MARINE, FOE_MEDIVAC], True, True),
        ([MEDIVAC, FOE_MARINE], True, False),
        ([MEDIVAC, FOE_MEDIVAC], True, False),
        ([MEDIVAC], True, False),
        ([], True, False),
    ],
)
def test_endings(living, terminated, won):
    units = field(dict.fromkeys(living, (10, 10)))
    ending = physics.outcome(MAP, units, units)
    assert (ending.reward[0], ending.terminated[0], ending.won[0]) == (float(won), terminated, won)


@pytest.mark.parametrize(
    ("marine", "marauder", "reward"),
    [(24, 100, 6 / 45 / 12), (24, 105, (6 / 45 - 5 / 125) / 12), (30, 105, 0)],
)
def test_healing_offsets_damage_and_never_pays(marine, marauder, reward):
    places = dict.fromkeys([MARINE, FOE_MARINE, FOE_MARAUDER], (10, 10))
    before, after = (
        field(places, {FOE_MARINE: 30, FOE_MARAUDER: 100}),
        field(places, {FOE_MARINE: marine, FOE_MARAUDER: marauder}),
    )
    assert physics.outcome(MAP, before, after).reward[0] == pytest.approx(reward, abs=1e-7)


def scripted_win_rate(env, rule, count=1000):
    """Walk towards the nearest enemy; shoot the nearest or the weakest in reach; heal the most hurt."""
    full = np.float32([env.map.roster[kind].health for kind in env.map.allies])

    def one_step(loop, noise):
        battle, over, won = loop
        units, legal = battle.units, env.view(battle.units).legal[..., FIRST_TARGET:]
        distance = squared_distances(transposed(units), slice(10), slice(10, None)).transpose(2, 0, 1)
        cost = distance if rule == "nearest" else jnp.broadcast_to(units.health[:, None, 10:], distance.shape)
        cost = cost.at[:, MEDIVAC, :10].set(units.health[:, :10] / full)
        nearest = 10 + jnp.argmin(jnp.where(units.alive[:, None, 10:], distance, jnp.inf), axis=-1)
        dx, dy = (jnp.take_along_axis(axis, nearest, axis=1) - axis[:, :10] for axis in (units.x, units.y))
        shoot = FIRST_TARGET + jnp.argmin(jnp.where(legal, cost, jnp.inf), axis=-1)
        stepped, outcome = env.step(
            battle,
            jnp.where(legal.any(axis=-1), shoot, jnp.argmax(jnp.stack([dy, dx, -dy, -dx]), axis=0)),
            noise,
        )
        return (select(over, battle, stepped), over | outcome.terminated, won | (outcome.won & ~over)), None

    noise, no = words(3, env.spec.max_steps + 1, count, env.spec.noise_size), jnp.zeros(count, bool)
    return jax.jit(
        lambda noise: jax.lax.scan(one_step, (env.reset(noise[0]), no, no), noise[1:])[0][2].mean()
    )(noise)


@pytest.mark.parametrize("rule", ["nearest", "weakest"])
@pytest.mark.slow
def test_scripted_teams_lose_mmm2_but_not_the_even_map(rule):
    assert scripted_win_rate(ENV, rule) < 0.02
    assert scripted_win_rate(BattleEnv(MAPS["MMM"]), rule, count=200) > 0.1
