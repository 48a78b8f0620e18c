"""Acting in a batch of environments, for training and for evaluation."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int, UInt32

from jaxlsvq.envs.protocol import Env
from jaxlsvq.learners.protocol import Decision, Learner, Situation
from jaxlsvq.ops.trees import merge_leading, select, split_leading
from jaxlsvq.training.scales import standardised
from jaxlsvq.types import NO_ACTION, Action, Batch, EnvSpec, Params, Ratio, Tree, View

BROKEN = "train/broken_episodes"
"""The one statistic that is a count and not a mean."""


class Actors(NamedTuple):
    """B episodes in progress. One that is `over` shows its final observation and keeps its score."""

    env_state: Tree
    carry: Tree
    last_action: Action
    length: Int[Array, "B"]
    earned: Float[Array, "B"]
    won: Bool[Array, "B"]
    over: Bool[Array, "B"]


class Transition(NamedTuple):
    """`subtask` is -1 for a dead agent and where the step is not valid."""

    reward: Float[Array, "B"]
    discount: Float[Array, "B"]
    valid: Bool[Array, "B"]
    extras: Tree
    subtask: Int[Array, "B N"] | None
    broken: Bool[Array, "B"] | None


def noise_width(env: Env, learner: Learner) -> int:
    """R, the random words of one step: the environment's, then the learner's."""
    return env.spec.noise_size + learner.noise_size


def begin(env: Env, learner: Learner, noise: UInt32[Array, "B R"]) -> Actors:
    """New episodes."""
    return _at_start(env, learner, len(noise))._replace(env_state=env.reset(noise[:, : env.spec.noise_size]))


def no_action(spec: EnvSpec, count: int) -> Action:
    """What stands for the last action as an episode begins."""
    if spec.continuous:
        return jnp.zeros((count, spec.agents, spec.actions))
    return jnp.full((count, spec.agents), NO_ACTION, jnp.int32)


def _at_start(env: Env, learner: Learner, count: int) -> Actors:
    no, last_action = jnp.zeros(count, bool), no_action(env.spec, count)
    length, earned = jnp.zeros(count, jnp.int32), jnp.zeros(count)
    return Actors(None, learner.initial_carry(count), last_action, length, earned, won=no, over=no)


def _decide(
    env: Env, learner: Learner, params: Params, actors: Actors, noise: Array, epsilon: Array | None
) -> tuple[View, Decision]:
    view = standardised(params, env.view(env.frame(actors.env_state)))
    now = Situation(view, actors.last_action, actors.length, noise[:, env.spec.noise_size :], epsilon)
    return view, learner.act(params, actors.carry, now)


def advance(
    env: Env,
    learner: Learner,
    params: Params,
    actors: Actors,
    noise: UInt32[Array, "B R"],
    epsilon: Float[Array, ""] | None,
    restart: Bool[Array, "B"] | bool,
) -> tuple[Actors, Transition]:
    """Step the running episodes. The others `restart` in place of a step, or else stay as they are.

    With no `epsilon`, the team does not explore. An episode that breaks is over, with no last step or score.
    """
    view, (action, carry, extras) = _decide(env, learner, params, actors, noise, epsilon)
    # A member that has diverged is still evaluated beside the others, and must not upset a simulator.
    played = jnp.nan_to_num(action).clip(-1, 1) if env.spec.continuous else action
    env_state, step = env.proceed(
        actors.env_state, played, noise[:, : env.spec.noise_size], actors.over, restart
    )
    length = actors.length + 1
    valid = ~actors.over if step.broken is None else ~actors.over & ~step.broken
    over = step.terminated | (length >= env.spec.max_steps if step.truncated is None else step.truncated)
    stepped = Actors(None, carry, action, length, actors.earned + step.reward, step.won & over, over)
    stopped = actors._replace(env_state=None, over=jnp.ones_like(over))
    waiting = select(actors.over & restart, _at_start(env, learner, len(over)), stopped)
    bootstraps = ~step.terminated if env.spec.bootstrap_at_limit else ~over
    reward = jnp.where(valid, (step.reward - env.spec.reward_zero) / env.spec.reward_unit, 0)
    subtask = learner.subtask(params, carry, view)
    if subtask is not None:
        subtask = jnp.where(valid[:, None] & view.alive, subtask, -1)
    transition = Transition(
        reward, (valid & bootstraps).astype(jnp.float32), valid, extras, subtask, step.broken
    )
    return select(valid, stepped, waiting)._replace(env_state=env_state), transition


def collect(
    env: Env,
    learner: Learner,
    params: Params,
    actors: Actors,
    epsilon: Float[Array, ""] | None,
    noise: UInt32[Array, "T+1 B R"],
    whole_episodes: bool,
) -> tuple[Actors, Batch[Tree], dict[str, Ratio]]:
    """One sequence from each environment, and the scores of the episodes that ended in it.

    A sequence is a window on a running stream, or one whole episode and padding.
    """
    if whole_episodes:
        actors = begin(env, learner, noise[0])

    def row(actors: Actors) -> tuple[Tree, Array, Array]:
        return env.frame(actors.env_state), actors.length == 0, actors.last_action

    def step(before: Actors, noise: Array) -> tuple[Actors, Tree]:
        after, transition = advance(env, learner, params, before, noise, epsilon, not whole_episodes)
        scores = jnp.stack([after.over, after.earned, after.length, after.won]).astype(jnp.float32)
        return after, (row(after), transition, jnp.where(transition.valid & after.over, scores, 0))

    final, (rows, transitions, scores) = lax.scan(step, actors, noise[1:])
    frames, first, last_action = jax.tree.map(
        lambda head, rest: jnp.concatenate([head[None], rest]), row(actors), rows
    )
    episodes, earned, length, won = scores.sum(axis=(0, 2))
    totals = {"train/return": earned, "train/episode_length": length}
    if env.spec.has_wins:
        totals["train/win_rate"] = won
    stats = {name: Ratio(total, episodes) for name, total in totals.items()}
    reward, discount, valid, extras, subtask, broken = transitions
    if broken is not None:
        stats[BROKEN] = Ratio(broken.sum(dtype=jnp.float32), jnp.ones(()))
    if subtask is not None:
        stats |= subtask_statistics(subtask, learner.subtasks)
    if extras is not None:
        # The learner's words of the first row are still unused.
        last = _decide(env, learner, params, final, noise[0], epsilon)[1].extras
        extras = jax.tree.map(lambda rest, tail: jnp.concatenate([rest, tail[None]]), extras, last)
    return final, Batch(frames, first, last_action, reward, discount, valid, actors.carry, extras), stats


def subtask_statistics(subtask: Int[Array, "T B N"], count: int) -> dict[str, Ratio]:
    """How much each subtask is used, and how often an agent changes its own. Entries of -1 are left out."""
    counted = subtask >= 0
    use = jax.nn.one_hot(subtask, count).sum(axis=(0, 1, 2))
    return {
        "lsvq/code_use": Ratio(use, counted.sum(dtype=jnp.float32)),
        "lsvq/switch_rate": Ratio.mean(jnp.float32(subtask[1:] != subtask[:-1]), counted[1:] & counted[:-1]),
    }


def with_views(env: Env, params: Params, batch: Batch[Tree]) -> Batch:
    """The batch as a learner takes it: `View`s in place of frames."""
    views = standardised(params, env.view(merge_leading(batch.seen)))
    return batch._replace(seen=split_leading(views, len(batch.first)))
