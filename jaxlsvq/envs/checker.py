"""Playing a task at random, to find what would spoil training on it."""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool

from jaxlsvq.envs.protocol import Env
from jaxlsvq.errors import UserError
from jaxlsvq.types import Tree, View

EPISODES = 8
MOST_STEPS = 1000


class RandomPlay(NamedTuple):
    """Means over the episodes. `ended` is the share that the task ended itself."""

    length: float
    earned: float
    ended: float


def play_at_random(env: Env) -> RandomPlay:
    """Raise an error that explains the first empty mask, or number that is not finite."""
    spec, rng = env.spec, np.random.default_rng(0)

    def noise() -> np.ndarray:
        return rng.integers(2**32, size=(EPISODES, spec.noise_size), dtype=np.uint32)

    @jax.jit
    def proceed(state: Tree, action: Tree, words: Tree, over: Tree) -> Tree:
        return env.proceed(state, action, words, over, restart=False)

    look, state = jax.jit(lambda state: env.view(env.frame(state))), jax.jit(env.reset)(noise())
    over, ended = np.zeros((2, EPISODES), bool)
    length, earned = np.zeros((2, EPISODES))
    view = jax.device_get(look(state))
    _refuse_faults(view, over, 0)
    for count in range(1, min(spec.max_steps, MOST_STEPS) + 1):
        draws = rng.random(view.legal.shape, np.float32)
        action = 2 * draws - 1 if spec.continuous else np.argmax((1 + draws) * view.legal, axis=-1)
        state, step = proceed(state, action, noise(), over)
        view, step = jax.device_get((look(state), step))
        env.check()
        running = ~over
        if not np.isfinite(step.reward[running]).all():
            raise UserError(f"the task's reward is not finite at step {count}.")
        length, earned = length + running, earned + np.where(running, step.reward, 0)
        ended = ended | (running & step.terminated)
        over = over | ended | (False if step.truncated is None else step.truncated)
        _refuse_faults(view, over, count)
        if over.all():
            break
    return RandomPlay(length.mean(), earned.mean(), ended.mean())


def describe(env: Env, played: RandomPlay) -> str:
    spec, kind = env.spec, "continuous" if env.spec.continuous else "discrete"
    return (
        f"There are {spec.agents} agents, each with {spec.actions} {kind} actions.\n"
        f"An observation has {spec.obs_size} numbers, and the state {spec.state_size}.\n"
        f"Episodes are cut off after {spec.max_steps:,} steps, "
        f"and have {'a' if env.has_wins else 'no'} win flag.\n"
        f"Random play lasts {played.length:.1f} steps and returns {played.earned:.3g}. "
        f"The task itself ended {played.ended:.0%} of {EPISODES} episodes.\nNo fault was found."
    )


def _refuse_faults(view: View, over: Bool[np.ndarray, "B"], count: int) -> None:
    when = f"after step {count}" if count else "after a reset"
    obs, legal, state, alive = map(np.asarray, view)
    for _, agent in np.argwhere(~np.isfinite(obs).all(axis=-1)):
        raise UserError(f"agent {agent} has an observation that is not finite {when}.")
    if not np.isfinite(state).all():
        raise UserError(f"the task's state is not finite {when}.")
    for _, agent in np.argwhere(~legal.any(axis=-1) & alive & ~over[:, None]):
        raise UserError(
            f"agent {agent} has no legal action {when}. Leave it one that does nothing, or mark it as done."
        )
