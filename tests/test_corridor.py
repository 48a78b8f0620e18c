"""The rules of corridor: walls, shields, regeneration, melee and the enemy's march."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import words

from jaxlsvq.envs.battle import physics
from jaxlsvq.envs.battle.described import battle_map
from jaxlsvq.envs.battle.enemy import enemy_actions
from jaxlsvq.envs.battle.env import BattleEnv, transposed
from jaxlsvq.envs.battle.maps import FIRST_TARGET, MAPS, STOP
from jaxlsvq.envs.battle.state import squared_distances
from jaxlsvq.envs.battle.terrain import TOLERANCE, Terrain
from jaxlsvq.ops.choice import random_legal, uniform

MAP = battle_map("corridor")
ENV, GROUND = BattleEnv(MAP), MAP.ground.terrain.ground
ZEALOT, ZEALOT_2, LING, LING_2 = 0, 1, 6, 7
ATTACK_LING, ATTACK_ZEALOT = FIRST_TARGET, FIRST_TARGET + 5
RADII = np.array([0.5] * 6 + [0.375] * 24)
REGAINED = 0.2734 * 1.4 / 16
_advance = jax.jit(lambda *arguments: physics.advance(MAP, *arguments))
_enemy_actions = jax.jit(lambda battle: enemy_actions(MAP, battle, jnp.zeros((24, 1))))
_start = jax.jit(lambda: transposed(ENV.reset(jnp.zeros((1, 60), jnp.uint32))))


def field(places, **figures):
    """A battle in which only the placed units live. `figures` are by field, then unit."""
    units = jax.tree.map(np.array, _start().units)
    units.health[[unit not in places for unit in range(30)]] = 0
    for unit, place in places.items():
        units.x[unit], units.y[unit] = place
    for name, values in figures.items():
        getattr(units, name)[list(values), 0] = list(values.values())
    return units


def step(units, orders, times=1):
    action = np.array([orders.get(unit, STOP) for unit in range(30)])[:, None]
    for _ in range(times):
        units = _advance(units, action, np.full((30, 1), 1 / 3, np.float32))  # No jitter.
    return jax.device_get(units)


def clearance(ground, x, y):
    """The distance from each point to the nearest wall."""
    left, bottom = np.argwhere(~np.pad(ground, 1)).T - 1.0
    x, y = x[..., None], y[..., None]
    return np.hypot(x - x.clip(left, left + 1), y - y.clip(bottom, bottom + 1)).min(axis=-1)


def test_the_map():
    assert (GROUND.sum(), ENV.spec.max_steps, ENV.spec.agents, ENV.spec.actions) == (440, 286, 6, 29)
    assert 2 * clearance(GROUND, np.array(13.0), np.array(13.0)) == pytest.approx(2.83, abs=0.01)
    units = _start().units
    assert [units.x[:6].mean(), units.y[6:].mean()] == pytest.approx([19.04, 28.24], abs=0.6)
    assert (units.health[[0, 6], 0].tolist(), units.shield[[0, 6], 0].tolist()) == ([100, 35], [50, 0])


def test_a_zealot_hits_twice_and_a_zergling_regenerates():
    start = field({ZEALOT: (20, 20), LING: (20.95, 20)})
    once = step(start, {ZEALOT: ATTACK_LING})
    assert once.health[LING, 0] == pytest.approx(35 - 16 + 8 * REGAINED, abs=1e-4)
    # The second attack is at tick 15, with its second hit in the next step; the third kills at tick 30.
    assert step(once, {ZEALOT: ATTACK_LING}).health[LING, 0] == pytest.approx(11 + 16 * REGAINED, abs=1e-4)
    assert step(once, {ZEALOT: ATTACK_LING}, 2).health[LING, 0] == pytest.approx(3 + 24 * REGAINED, abs=1e-4)
    assert step(once, {ZEALOT: ATTACK_LING}, 3).health[LING, 0] == 0
    assert step(start, {}).health[LING, 0] == 35


def test_a_new_order_drops_the_second_hit():
    swinging = step(
        field({ZEALOT: (20, 20), LING: (20.95, 20), LING_2: (19.05, 20)}), {ZEALOT: ATTACK_LING}, 2
    )
    assert swinging.swing[ZEALOT, 0] > 0
    assert step(swinging, {ZEALOT: ATTACK_LING + 1}).health[LING_2, 0] == 35


@pytest.mark.parametrize(("shield", "left"), [(50, (100, 45)), (0, (96, 0)), (2.5, (98, 0))])
def test_a_shield_takes_hits_first_and_has_no_armour(shield, left):
    start = field({ZEALOT: (20, 20), LING: (20.95, 20)}, shield={ZEALOT: shield})
    after = step(start, {LING: ATTACK_ZEALOT})
    assert (after.health[ZEALOT, 0], after.shield[ZEALOT, 0]) == left


def test_a_shield_refills_after_ten_game_seconds_of_calm():
    start = field({ZEALOT: (20, 20), LING: (20.95, 20)}, shield={ZEALOT: 15}, calm={ZEALOT: 99})
    calm = step(step(start, {LING: ATTACK_ZEALOT}), {}, 13)
    assert calm.shield[ZEALOT, 0] == 10
    # 115 ticks are the first to exceed 10 / 1.4 s, and the hit was at tick 0.
    assert step(calm, {}, 2).shield[ZEALOT, 0] == pytest.approx(10 + (128 - 115) * 2.8 / 16)
    assert step(calm, {}, 40).shield[ZEALOT, 0] == 50


def test_targets_within_six_are_legal_and_the_unit_walks_into_melee_reach():
    start = field({ZEALOT: (20, 20), LING: (25.9, 20), LING_2: (20, 26.1)})
    assert np.flatnonzero(ENV.view(transposed(start)).legal[0, ZEALOT]).tolist() == [
        0,
        1,
        2,
        3,
        4,
        ATTACK_LING,
    ]
    walking = step(start, {ZEALOT: ATTACK_LING}, 3)
    assert (walking.x[ZEALOT, 0], walking.health[LING, 0]) == pytest.approx((20 + 3 * 1.575, 35))
    arrived = step(walking, {ZEALOT: ATTACK_LING})
    assert 0.875 <= arrived.x[LING, 0] - arrived.x[ZEALOT, 0] < 0.975
    assert arrived.health[LING, 0] < 20


def test_the_reward_is_net_of_regeneration_and_never_negative():
    start = field({ZEALOT: (20, 20), LING: (20.95, 20), LING_2: (25, 25)}, health={LING_2: 10})
    rewards = (
        physics.outcome(MAP, start, step(start, orders)).reward[0] for orders in ({}, {ZEALOT: ATTACK_LING})
    )
    assert list(rewards) == pytest.approx([0, (16 - 16 * REGAINED) / 35 / 24], abs=1e-6)


@pytest.mark.parametrize(
    ("first", "second", "last", "target"),
    [
        (4.9, 4, ATTACK_ZEALOT, ZEALOT_2),
        (4.9, 7, STOP, ZEALOT),
        (5.1, 7, STOP, None),
        (7, 6, ATTACK_ZEALOT, ZEALOT),
    ],
)
def test_a_zergling_takes_the_nearest_zealot_within_five_and_chases_it(first, second, last, target):
    units = field(
        {LING: (20, 20), ZEALOT: (20 + first, 20), ZEALOT_2: (20, 20 + second)}, action={LING: last}
    )
    action = _enemy_actions(_start()._replace(units=units))[0, 0]
    assert action < STOP if target is None else action == ATTACK_ZEALOT - target


def test_a_chase_goes_around_a_wall():
    # The straight line between them is through the wall south-east of the neck.
    start = field({LING: (19, 13.5), ZEALOT: (12.4, 8)})
    assert step(start, {LING: ATTACK_ZEALOT}, 8).shield[ZEALOT, 0] < 50


@jax.jit
def play(state, script, noise):
    """Script 0 moves at random, 1 attacks the nearest enemy or else stands, and 2 just stands."""

    def one(state, noise):
        legal, distances = (
            ENV.view(ENV.frame(state)).legal,
            squared_distances(transposed(state.units), slice(6), slice(6, None)),
        )
        nearest = FIRST_TARGET + jnp.where(
            legal[..., FIRST_TARGET:], distances.transpose(2, 0, 1), jnp.inf
        ).argmin(-1)
        fight = jnp.where(legal[..., FIRST_TARGET:].any(axis=-1), nearest, STOP)
        wander = random_legal(legal & (np.arange(29) < STOP), uniform(noise[:, -6:]))
        state, outcome = ENV.step(state, jnp.select([script == 0, script == 1], [wander, fight], STOP), noise)
        return state, (state.units, outcome)

    return jax.lax.scan(one, state, noise)[1]


def played(script, units=None):
    noise = words(0, 80, 32, 60)
    state = _start() if units is None else _start()._replace(units=units)
    return jax.device_get(
        play(jax.tree.map(lambda leaf: leaf.repeat(32, axis=0), transposed(state)), script, noise)
    )


def test_standing_and_fighting_in_the_open_loses():
    units, outcome = played(1)
    assert outcome.terminated[-1].all()
    assert not outcome.won.any()
    assert 0.2 < 1 - units.alive[-1, :, 6:].mean() < 0.9


def test_the_enemy_marches_through_the_neck_to_its_goal():
    start = _start().units
    away = {ZEALOT: (29, 18.5), **{unit: (start.x[unit, 0] - 6, start.y[unit, 0]) for unit in range(6, 30)}}
    units, _ = played(2, field(away))
    assert np.hypot(units.x[-1, :, 6:] - 4.47, units.y[-1, :, 6:] - 4.33).max() < 3
    assert units.alive[-1, :, 6:].all()
    assert (clearance(GROUND, units.x[:, 0], units.y[:, 0]) > RADII - 2 * TOLERANCE).all()


@pytest.mark.parametrize("script", [0, 1])
def test_no_unit_enters_a_wall_in_a_crowded_fight_at_the_neck(script):
    start = jax.device_get(_start().units)
    at_neck = start._replace(
        x=start.x - 7.5 * (RADII == 0.5)[:, None], y=start.y - 8 * (RADII == 0.5)[:, None]
    )
    units, _ = played(script, at_neck)
    room = clearance(GROUND, units.x[:, :6], units.y[:, :6]) - RADII
    assert -2 * TOLERANCE < room.min() < 0.01


def test_no_push_takes_a_body_into_or_through_a_wall():
    # Two triangles, parted only by cells that touch at their corners.
    terrain = Terrain("\n".join("." * row + "#" + "." * (7 - row) for row in range(8)))
    rng, blocked = np.random.default_rng(0), jax.jit(terrain.blocked)
    radius, x, y = np.float32(rng.uniform(0.1, 1, 500)), np.full(500, 2, "f"), np.full(500, 2, "f")
    for _ in range(100):
        x, y = jax.device_get(
            blocked(x, y, *np.float32(np.stack([x, y]) + rng.normal(1, 3, (2, 500))), radius)
        )
        assert (x + y < 8).all()
        assert (clearance(terrain.ground, x, y) > radius - 2 * TOLERANCE).all()
    assert (x + y > 5).mean() > 0.5


def test_a_map_without_terrain_pays_nothing_for_it():
    env = BattleEnv(MAPS["3m"])
    noise = jnp.asarray(words(0, 2, env.spec.noise_size))
    state = env.reset(noise)
    assert state.units[-3:] == (None, None, None)

    def compiled(env, state, noise):
        return jax.jit(env.step).lower(state, jnp.zeros((len(noise), env.spec.agents), int), noise).as_text()

    assert "1024xi32" in compiled(ENV, transposed(_start()), words(0, 1, 60))
    assert "1024xi32" not in compiled(env, state, noise)
