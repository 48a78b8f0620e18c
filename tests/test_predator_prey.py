"""Predator-prey, against hand-worked steps and the returns of FACMAC's own task."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import settings_of, words

from jaxlsvq.envs import make_env
from jaxlsvq.envs.predator_prey import World
from jaxlsvq.ops.choice import uniform

ENV = make_env(settings_of("env=predator_prey").env)
step = jax.jit(ENV.step)


def world(position, velocity=((0, 0),) * 4, copies=1):
    return World(*(np.float32([each] * copies) for each in (position, velocity)))


@pytest.mark.parametrize(("predators", "obs", "state"), [(3, 16, 48), (6, 30, 180), (9, 44, 396)])
def test_sizes(predators, obs, state):
    spec = make_env(settings_of(f"env=predator_prey env.predators={predators}").env).spec
    assert (spec.obs_size, spec.state_size, spec.max_steps, spec.bootstrap_at_limit) == (obs, state, 25, True)


@pytest.mark.parametrize(("chases", "mean", "error"), [(False, 0.4, 0.1), (True, 124, 2.8)])
def test_scripted_returns_are_the_references(chases, mean, error):
    def play(state, noise):
        to_prey = state.position[:, 3:4] - state.position[:, :3]
        straight = to_prey / jnp.linalg.norm(to_prey, axis=-1, keepdims=True)
        state, outcome = ENV.step(
            state, straight if chases else 2 * uniform(noise[:, 6:]).reshape(-1, 3, 2) - 1, noise
        )
        return state, outcome.reward

    noise = words(0, 26, 4000, 12)
    earned = jax.jit(lambda noise: jax.lax.scan(play, ENV.reset(noise[0]), noise[1:])[1].sum(axis=0))(noise)
    assert earned.mean() == pytest.approx(mean, abs=3 * math.hypot(error, earned.std() / 4000**0.5))


def test_a_step_by_hand():
    # The second predator is at top speed, and the third is 0.025 inside an obstacle.
    start = world([[0, 0], [5, 0], [10, 0], [20, 0], [10.25, 0], [30, 0]], [[0.4, 0], [1, 0], [0, 0], [0, 0]])
    after, outcome = step(start, np.float32([[[0, 1], [1, 0], [0, 0]]]), words(0, 1, 12))
    np.testing.assert_allclose(after.velocity[0, :3], [[0.3, 0.3], [1, 0], [-0.25, 0]], atol=1e-4)
    np.testing.assert_allclose(after.position[0, :3], [[0.03, 0.03], [5.1, 0], [9.975, 0]], atol=1e-4)
    np.testing.assert_array_equal(after.position[0, 4:], start.position[0, 4:])
    assert (outcome.reward[0], outcome.terminated[0]) == (0, False)


def test_the_prey_flees_its_nearest_predator_and_each_touch_pays_ten():
    start = world([[9, 0], [0, 0.5], [-7, 0], [0, 0], [20, 0], [30, 0]], copies=200)
    force = 10 * step(start, np.zeros((200, 3, 2), "f"), words(0, 200, 12))[0].velocity[:, 3]
    assert (np.linalg.norm(force, axis=1) <= 1.0001).all()
    assert force.mean(axis=0).tolist() == pytest.approx([0, -0.93], abs=0.05)
    closing = world(
        [[0.15, 0], [-0.15, 0], [5, 5], [0, 0], [20, 0], [30, 0]], [[-1, 0], [1, 0], [0, 0], [0, 0]]
    )
    assert step(closing, np.zeros((1, 3, 2), "f"), words(0, 1, 12))[1].reward[0] == 20


def test_each_body_is_hidden_by_its_own_distance():
    state = world([[0, 2], [1, 0], [0, 0], [1, 1], [1, -2], [2, 0]], [[1, 2], [3, 4], [5, 6], [7, 8]])
    view = ENV.view(state)
    assert view.obs[0, 1].reshape(-1, 2).tolist() == [
        [3, 4],
        [1, 0],
        [0, 0],
        [1, 0],
        [0, 0],
        [-1, 0],
        [0, 1],
        [7, 8],
    ]
    assert not ENV.view(state._replace(position=3 * state.position)).obs[0, :, 4:].any()
    np.testing.assert_array_equal(view.state[0], view.obs[0].ravel())
