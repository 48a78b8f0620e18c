"""Greedy evaluation on whole episodes, and the values of opening moves."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int, UInt32

from jaxlsvq.envs.protocol import Env
from jaxlsvq.learners.protocol import Learner
from jaxlsvq.training.rollout import Actors, advance, begin, collect, noise_width, with_views
from jaxlsvq.training.streams import Stream, noise_for, stream_key
from jaxlsvq.types import Params

MIDDLE_WORD = 2**31
"""The random word that stands for the median of every distribution."""


class Scores(NamedTuple):
    earned: Float[Array, "*members B"]
    won: Bool[Array, "*members B"]
    length: Int[Array, "*members B"]


def play(
    env: Env,
    learner: Learner,
    params: Params,
    seed: UInt32[Array, ""],
    occasion: Int[Array, ""],
    episodes: Int[Array, "B"],
) -> Scores:
    """Play each numbered episode to its end, in an environment of its own, so that short ones count no more.

    An episode's chances depend on the seed, the occasion and its number alone.
    """
    key = jax.random.fold_in(stream_key(seed, Stream.EVALUATION), occasion)

    def noise(step: Array | int) -> Array:
        return noise_for(jax.random.fold_in(key, step), episodes, (noise_width(env, learner),))

    def step(loop: tuple[Array, Actors]) -> tuple[Array, Actors]:
        count, actors = loop
        return count + 1, advance(env, learner, params, actors, noise(count), None, restart=False)[0]

    _, actors = lax.while_loop(
        lambda loop: ~loop[1].over.all(), step, (jnp.int32(1), begin(env, learner, noise(0)))
    )
    return Scores(actors.earned, actors.won, actors.length)


def opening_values(
    env: Env, learner: Learner, params: Params, actions: Int[Array, "J N"]
) -> dict[str, Float[Array, "J"]]:
    """The learner's estimates of the return if an episode opens with each of the joint actions."""
    noise = jnp.full((2, len(actions), noise_width(env, learner)), MIDDLE_WORD, jnp.uint32)
    _, batch, _ = collect(
        env, learner, params, begin(env, learner, noise[0]), None, noise, whole_episodes=True
    )
    batch = with_views(env, batch._replace(last_action=batch.last_action.at[1].set(actions)))
    return {name: values[0] for name, values in learner.joint_values(params, batch).items()}
