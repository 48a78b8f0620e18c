"""Greedy evaluation on whole episodes, and the values of opening moves."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int, UInt32

from jaxlsvq.envs.protocol import Env
from jaxlsvq.learners.protocol import Learner
from jaxlsvq.ops.trees import each_member
from jaxlsvq.training.rollout import Actors, advance, begin, collect, noise_width, with_views
from jaxlsvq.training.streams import Stream, noise_for, stream_key
from jaxlsvq.types import Params

MIDDLE_WORD = 2**31
"""The random word that stands for the median of every distribution."""


class Scores(NamedTuple):
    """`broken` counts the times that an episode had to be begun again."""

    earned: Float[Array, "M B"]
    won: Bool[Array, "M B"]
    length: Int[Array, "M B"]
    broken: Int[Array, "M B"] | None


class _Playing(NamedTuple):
    actors: Actors
    broken: Bool[Array, "*members B"] | None
    restarts: Int[Array, "*members B"]


def episode_noise(
    env: Env,
    learner: Learner,
    seed: UInt32[Array, ""],
    occasion: Int[Array, ""],
    step: Int[Array, ""] | int,
    episodes: Int[Array, "B"],
) -> UInt32[Array, "B R"]:
    """An episode's chances depend on the member's seed, its occasion and the episode's number alone."""
    key = jax.random.fold_in(stream_key(seed, Stream.EVALUATION), occasion)
    return noise_for(jax.random.fold_in(key, step), episodes, (noise_width(env, learner),))


def play(
    env: Env,
    learner: Learner,
    params: Params,
    seeds: UInt32[Array, "M"],
    occasions: Int[Array, "M"],
    episodes: Int[Array, "B"],
) -> Scores:
    """Play each numbered episode to its end, in an environment of its own, so short ones count no more."""
    noise = partial(episode_noise, env, learner, episodes=episodes)

    def start(seed: Array, occasion: Array) -> _Playing:
        unbroken = jnp.zeros(len(episodes), bool) if env.on_host else None
        return _Playing(begin(env, learner, noise(seed, occasion, 0)), unbroken, jnp.zeros_like(episodes))

    def step(count: Array, params: Params, now: _Playing, seed: Array, occasion: Array) -> _Playing:
        restart = False if now.broken is None else now.broken
        actors, transition = advance(
            env, learner, params, now.actors, noise(seed, occasion, count), None, restart
        )
        return _Playing(actors, transition.broken, now.restarts + restart)

    def unfinished(loop: tuple[Array, _Playing]) -> Array:
        actors, broken, _ = loop[1]
        return jnp.any(~actors.over if broken is None else ~actors.over | broken)

    # The loop is outside `vmap`, where its condition would differ by member and so forbid callbacks.
    _, (actors, _, restarts) = lax.while_loop(
        unfinished,
        lambda loop: (loop[0] + 1, each_member(partial(step, loop[0]), params, loop[1], seeds, occasions)),
        (jnp.int32(1), each_member(start, seeds, occasions)),
    )
    return Scores(actors.earned, actors.won, actors.length, restarts if env.on_host else None)


def opening_values(
    env: Env, learner: Learner, params: Params, actions: Int[Array, "J N"]
) -> dict[str, Float[Array, "J"]]:
    """The learner's estimates of the return if an episode opens with each of the joint actions."""
    noise = jnp.full((2, len(actions), noise_width(env, learner)), MIDDLE_WORD, jnp.uint32)
    _, batch, _ = collect(
        env, learner, params, begin(env, learner, noise[0]), None, noise, whole_episodes=True
    )
    batch = with_views(env, params, batch._replace(last_action=batch.last_action.at[1].set(actions)))
    return {name: values[0] for name, values in learner.joint_values(params, batch).items()}
