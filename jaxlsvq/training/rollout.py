"""Acting in a batch of environments, for training and for evaluation."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int, UInt32

from jaxlsvq.envs.protocol import Env
from jaxlsvq.learners.protocol import Exploration, Learner
from jaxlsvq.ops.trees import merge_leading, select, split_leading
from jaxlsvq.types import NO_ACTION, Batch, Params, Ratio, Tree


class Actors(NamedTuple):
    """B episodes in progress. One that is `over` shows its final observation and keeps its score."""

    env_state: Tree
    carry: Tree
    last_action: Int[Array, "B N"]
    length: Int[Array, "B"]
    earned: Float[Array, "B"]
    won: Bool[Array, "B"]
    over: Bool[Array, "B"]


class Transition(NamedTuple):
    reward: Float[Array, "B"]
    discount: Float[Array, "B"]
    valid: Bool[Array, "B"]


def begin(env: Env, learner: Learner, noise: UInt32[Array, "B R"]) -> Actors:
    """New episodes."""
    count = len(noise)
    no = jnp.zeros(count, bool)
    last_action = jnp.full((count, env.spec.agents), NO_ACTION, jnp.int32)
    length, earned = jnp.zeros(count, jnp.int32), jnp.zeros(count)
    return Actors(
        env.reset(noise), learner.initial_carry(count), last_action, length, earned, won=no, over=no
    )


def advance(
    env: Env,
    learner: Learner,
    params: Params,
    actors: Actors,
    noise: UInt32[Array, "B R"],
    exploration: Exploration | None,
    restart: bool,
) -> tuple[Actors, Transition]:
    """Step the running episodes. The others `restart` in place of a step, or else stay as they are."""
    view = env.view(env.frame(actors.env_state))
    carry, action = learner.act(
        params, actors.carry, view, actors.last_action, actors.length == 0, exploration
    )
    env_state, step = env.step(actors.env_state, action, noise)
    length, valid = actors.length + 1, ~actors.over
    truncated = length >= env.spec.max_steps
    over = step.terminated | truncated
    stepped = Actors(env_state, carry, action, length, actors.earned + step.reward, step.won & over, over)
    bootstraps = ~step.terminated if env.spec.bootstrap_at_limit else ~over
    transition = Transition(jnp.where(valid, step.reward, 0), (valid & bootstraps).astype(jnp.float32), valid)
    return select(valid, stepped, begin(env, learner, noise) if restart else actors), transition


def collect(
    env: Env,
    learner: Learner,
    params: Params,
    actors: Actors,
    epsilon: Float[Array, ""],
    noise: UInt32[Array, "T+1 B R"],
    whole_episodes: bool,
) -> tuple[Actors, Batch[Tree], dict[str, Ratio]]:
    """One sequence from each environment, and the scores of the episodes that ended in it.

    A sequence is a window on a running stream, or one whole episode and padding.
    R is the environment's noise size plus the learner's.
    """
    env_noise, own_noise = jnp.split(noise, [env.spec.noise_size], axis=-1)
    if whole_episodes:
        actors = begin(env, learner, env_noise[0])

    def row(actors: Actors) -> tuple[Tree, Array, Array]:
        return env.frame(actors.env_state), actors.length == 0, actors.last_action

    def step(before: Actors, noise: tuple[Array, Array]) -> tuple[Actors, Tree]:
        exploration = Exploration(epsilon, noise[1])
        after, transition = advance(env, learner, params, before, noise[0], exploration, not whole_episodes)
        scores = jnp.stack([after.over, after.earned, after.length, after.won]).astype(jnp.float32)
        return after, (row(after), transition, jnp.where(transition.valid & after.over, scores, 0))

    final, (rows, transitions, scores) = lax.scan(step, actors, (env_noise[1:], own_noise[1:]))
    rows = jax.tree.map(lambda head, rest: jnp.concatenate([head[None], rest]), row(actors), rows)
    episodes, earned, length, won = scores.sum(axis=(0, 2))
    totals = {"train/return": earned, "train/episode_length": length}
    if env.spec.has_wins:
        totals["train/win_rate"] = won
    stats = {name: Ratio(total, episodes) for name, total in totals.items()}
    return final, Batch._make((*rows, *transitions, actors.carry)), stats


def with_views(env: Env, batch: Batch[Tree]) -> Batch:
    """The batch as a learner takes it: `View`s in place of frames."""
    views = env.view(merge_leading(batch.seen))
    return batch._replace(seen=split_leading(views, len(batch.first)))
