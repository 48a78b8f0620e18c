"""On the stock maps our simulator is SMAX. JaxMARL is the oracle."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import slow, words
from scipy.stats import ks_2samp

from jaxlsvq.envs.battle.env import BattleEnv
from jaxlsvq.envs.battle.maps import FIRST_TARGET, STOCK_MAPS, STOP
from jaxlsvq.envs.battle.state import Battle, Units
from jaxlsvq.envs.battle.units import SMAX_UNITS, TICK
from jaxlsvq.envs.jaxmarl_tasks import import_jaxmarl

smax = import_jaxmarl().environments.smax
BATTLES, STEPS = 6, 70
COOLDOWN = np.array([unit.cooldown for unit in SMAX_UNITS], np.float32)


def oracle_for(name):
    return smax.HeuristicEnemySMAX(scenario=smax.map_name_to_scenario(name))


def as_battle(theirs):
    state, goal = theirs.state, theirs.enemy_policy_state.default_target
    east, north = jnp.moveaxis(jnp.round(state.prev_movement_actions), -1, 0)
    move = jnp.select([north > 0, east > 0, north < 0, east < 0], [0, 1, 2, 3], STOP)
    action = jnp.where(state.prev_attack_actions > 0, state.prev_attack_actions, move).astype(jnp.int16)
    x, y = jnp.moveaxis(state.unit_positions, -1, 0)
    units = Units(
        x, y, state.unit_health, state.unit_weapon_cooldowns, state.unit_types.astype(jnp.int8), action
    )
    # SMAX sets the goal on the first step, and we at the reset.
    goal = jnp.where(
        (state.step == 0)[..., None, None], 32 - state.unit_positions[..., -goal.shape[-2] :, :], goal
    )
    return Battle(units, goal[..., 0], goal[..., 1])


def their_draws(oracle, key):
    """The uniform numbers that SMAX takes from a step's key: jitter [tick, unit], and each enemy's choice."""
    key, enemy_key = jax.random.split(key)
    choice_keys = jax.vmap(jax.random.split)(jax.random.split(enemy_key, oracle.num_enemies))[:, 0]

    def tick(key, _):
        key, tick_key = jax.random.split(key)
        return key, jax.vmap(jax.random.uniform)(jax.random.split(tick_key, len(oracle.all_agents)))

    # `jax.random.choice` counts from the far end.
    return jax.lax.scan(tick, key, length=8)[1], 1 - jax.vmap(jax.random.uniform)(choice_keys)


def play_oracle(oracle, key, style):
    """One battle. Style 0 is random; 1 advances and fires; 2 also sends illegal actions."""

    def step(before, key):
        action_key, key = jax.random.split(key)
        legal = jnp.stack([oracle.get_avail_actions(before)[agent] for agent in oracle.agents]) > 0
        liking = jax.random.gumbel(action_key, legal.shape)
        liking += (style > 0) * jnp.where(jnp.arange(legal.shape[1]) >= FIRST_TARGET, 4.0, 0).at[1].set(2.0)
        action = jnp.argmax(liking + jnp.where(style == 2, 4, 100) * legal, axis=-1)
        obs, after, rewards, dones, _ = oracle.step_env(
            key, before, dict(zip(oracle.agents, action, strict=True))
        )
        jitter, choice = their_draws(oracle, key)
        # A weapon that fired on tick k has counted down for the 7 - k ticks since.
        reloads = jnp.asarray(COOLDOWN)[after.state.unit_types] + TICK * (
            3 * jitter - 1 - jnp.arange(7, -1, -1)[:, None]
        )
        fired_on = jnp.argmin(abs(reloads - after.state.unit_weapon_cooldowns), axis=0)
        draws = jnp.concatenate([jnp.take_along_axis(jitter, fired_on[None], axis=0)[0], choice])
        masks = oracle.get_avail_actions(after)
        return after, {
            "before": as_battle(before),
            "after": as_battle(after),
            "action": action,
            "noise": jnp.minimum(draws * 2**24, 2**24 - 1).astype(jnp.uint32) << 8,
            "obs": jnp.stack([obs[agent] for agent in oracle.agents]),
            "legal": jnp.stack([masks[agent] for agent in oracle.agents]) > 0,
            "state": obs["world_state"],
            "reward": rewards["ally_0"],
            "done": dones["__all__"],
            "running": ~before.state.done,
        }

    return jax.lax.scan(step, oracle.reset(key)[1], jax.random.split(key, STEPS))[1]


def scaled_state(state, count):
    features, teams, kinds = np.split(state, [10 * count, 11 * count], axis=-1)
    features = features.reshape(len(state), count, 10).copy()
    features[..., 1:3] /= 32
    features[..., 3] = np.clip(features[..., 3] / COOLDOWN[kinds.astype(int)], 0, 1)
    return np.concatenate([features.reshape(len(state), -1), teams, kinds / 5], axis=-1)


def test_all_stock_maps_are_there():
    assert set(STOCK_MAPS) == set(smax.smax_env.MAP_NAME_TO_SCENARIO)


QUICK_MAPS = ("3s5z_vs_3s6z", "smacv2_5_units")


@pytest.mark.parametrize("name", [name if name in QUICK_MAPS else slow(name) for name in STOCK_MAPS])
def test_steps_match(name):
    oracle, env = oracle_for(name), BattleEnv(STOCK_MAPS[name])
    keys = jax.random.split(jax.random.PRNGKey(0), BATTLES)
    played = jax.device_get(
        jax.jit(jax.vmap(lambda *each: play_oracle(oracle, *each)))(keys, np.arange(BATTLES) % 3)
    )
    theirs = jax.tree.map(lambda leaf: leaf[played["running"]], played)
    assert theirs["done"].any()
    assert theirs["reward"].any()

    battle, outcome = jax.device_get(jax.jit(env.step)(theirs["before"], theirs["action"], theirs["noise"]))
    ours, wanted = battle.units, theirs["after"].units
    np.testing.assert_array_equal(ours.health, wanted.health)
    np.testing.assert_array_equal(ours.kind, wanted.kind)
    np.testing.assert_array_equal(ours.action[wanted.alive], wanted.action[wanted.alive])
    np.testing.assert_allclose(ours.gauge, wanted.gauge, atol=1e-4)
    # Shoving in a crowd magnifies rounding, so a few units are further off than the rest.
    error = np.hypot(ours.x - wanted.x, ours.y - wanted.y)
    assert np.quantile(error, 0.99) < 1e-3
    assert error.max() < 0.05
    np.testing.assert_allclose(battle.goal_x, theirs["after"].goal_x, atol=1e-4)
    np.testing.assert_allclose(battle.goal_y, theirs["after"].goal_y, atol=1e-4)
    np.testing.assert_allclose(outcome.reward, theirs["reward"], atol=1e-6)
    np.testing.assert_array_equal(outcome.terminated, theirs["done"])
    np.testing.assert_array_equal(outcome.won, theirs["reward"] >= 1)

    view = jax.jit(env.view)(wanted)
    np.testing.assert_allclose(view.obs, theirs["obs"], atol=1e-6)
    np.testing.assert_array_equal(view.legal, theirs["legal"])
    np.testing.assert_allclose(view.state, scaled_state(theirs["state"], env.map.units), atol=1e-6)


@pytest.mark.parametrize("name", STOCK_MAPS)
def test_starts_have_the_same_distribution(name):
    count, env = 1500, BattleEnv(STOCK_MAPS[name])
    reset = jax.vmap(lambda key: as_battle(oracle_for(name).reset(key)[1]))
    theirs = jax.device_get(jax.jit(reset)(jax.random.split(jax.random.PRNGKey(1), count)))
    ours = jax.device_get(jax.jit(env.reset)(words(2, count, env.spec.noise_size)))
    allies = env.spec.agents

    def summaries(battle):
        x, y, health, gauge, kind, action, *_ = battle.units
        assert not gauge.any()
        assert (action == STOP).all()
        np.testing.assert_allclose(battle.goal_x, 32 - x[:, allies:], atol=1e-5)
        pairs = [np.hypot(x[:, i] - x[:, j], y[:, i] - y[:, j]) for i, j in [(0, 1), (0, allies), (-1, -2)]]
        ends = [x[:, 0], y[:, 0], x[:, -1], y[:, -1], x[:, :allies].std(axis=1), y[:, allies:].std(axis=1)]
        return [*pairs, *ends, x[:, 0] * y[:, 0], *kind.T, health.sum(axis=1), kind[:, 0] - kind[:, allies]]

    for mine, wanted in zip(summaries(ours), summaries(theirs), strict=True):
        assert ks_2samp(mine, wanted, method="asymp").pvalue > 1e-4


def test_the_limit_is_the_step_at_which_smax_stops():
    oracle = smax.HeuristicEnemySMAX(
        scenario=smax.map_name_to_scenario("3m"), enemy_shoots=False, walls_cause_death=False
    )
    key = jax.random.PRNGKey(0)

    def idle(state, _):
        _, state, _, dones, _ = oracle.step_env(key, state, dict.fromkeys(oracle.agents, STOP))
        return state, dones["__all__"]

    done = jax.lax.scan(idle, oracle.reset(key)[1], length=110)[1]
    assert {battle.max_steps for battle in STOCK_MAPS.values()} == {int(np.argmax(done)) + 1}
