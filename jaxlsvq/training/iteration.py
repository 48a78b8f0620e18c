"""Training as pure functions of one pytree: a rollout, a write to replay and some updates, repeated."""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int, UInt32

from jaxlsvq.envs.protocol import Env
from jaxlsvq.learners.protocol import Learner
from jaxlsvq.ops import trees
from jaxlsvq.settings import Settings
from jaxlsvq.settings.algo import FadeSettings
from jaxlsvq.training import replay
from jaxlsvq.training.rollout import Actors, begin, collect, noise_width, with_views
from jaxlsvq.training.scales import initial_scales, updated_scales
from jaxlsvq.training.streams import Stream, noise_for, stream_key
from jaxlsvq.training.update import PARTS, Weights, init_weights, refit, refit_due, update
from jaxlsvq.types import Batch, Hyper, Ratio, Tree

LONG_EPISODE = 60
"""From this limit on, skipping padding is worth compiling the update for several lengths."""

LARGE_BATCH = 512
"""From this many agents' steps in a batch, a CPU updates members faster in turn than under `vmap`."""


class Tally(NamedTuple):
    """Statistics since the last line of metrics."""

    acting: dict[str, Ratio]
    learning: dict[str, Ratio]


class TrainState(NamedTuple):
    """All that a member needs to go on. In `actors` and `ring` the first axis spans the data parts."""

    seed: UInt32[Array, ""]
    env_steps: Int[Array, ""]
    rollouts: Int[Array, ""]
    weights: Weights
    tally: Tally
    actors: Actors
    ring: Batch[Tree]


def epsilon_at(hyper: Hyper, env_steps: Int[Array, ""]) -> Float[Array, ""]:
    """`env_steps` counts from the end of the learner's prelude, in which play is uniform."""
    falling = _ramp(hyper.epsilon_start, hyper.epsilon_end, env_steps / hyper.epsilon_steps)
    return jnp.where(env_steps < 0, 1, falling)


def lambda_at(hyper: Hyper, fade: FadeSettings, env_steps: Int[Array, ""]) -> Float[Array, ""]:
    return hyper.td_lambda * _ramp(1, fade.share, env_steps / fade.steps)


def _ramp(start: Array | float, end: Array | float, done: Array) -> Array:
    return start + jnp.clip(done, 0, 1) * (end - start)


def _cuts(limit: int) -> list[int]:
    """Thirds of the limit, and then thirds of the shortest for as long as that is long."""
    cuts = [limit * 2 // 3, limit] if limit >= LONG_EPISODE else [limit]
    while limit >= LONG_EPISODE:
        limit //= 3
        cuts.insert(0, limit)
    return cuts


class Trainer:
    """The functions that one device runs, inside a `shard_map` that has the axis `PARTS`."""

    def __init__(self, settings: Settings, env: Env, learner: Learner, on_cpu: bool) -> None:
        self.settings, self.env, self.learner = settings, env, learner
        parts = settings.rollout.parts
        self.envs_per_part = settings.rollout.envs // parts
        self.batch_per_part = settings.replay.batch // parts
        self.length = settings.rollout.window or env.spec.max_steps
        self.cuts = _cuts(self.length) if settings.rollout.window is None else [self.length]
        """An update takes the shortest of these lengths that leaves out nothing but padding."""
        self.in_turn = on_cpu and settings.replay.batch * self.length * env.spec.agents >= LARGE_BATCH

    def init(self, seed: UInt32[Array, ""], hyper: Hyper) -> TrainState:
        """One member before its first step."""
        env, learner, settings = self.env, self.learner, self.settings
        noise = noise_for(
            stream_key(seed, Stream.START), self._parts(), (self.envs_per_part, env.spec.noise_size)
        )
        actors = self.reopened(begin(env.only_if(False), learner, trees.merge_leading(noise)))
        view = trees.zeros(jax.eval_shape(lambda state: env.view(env.frame(state)), actors.env_state))
        params = learner.init(stream_key(seed, Stream.WEIGHTS), view)
        params |= initial_scales(view) if settings.algo.standardise else {}
        weights = init_weights(learner, settings.update, params)
        state = TrainState(seed, jnp.int32(0), jnp.int32(0), weights, Tally({}, {}), actors, None)  # type: ignore[arg-type]
        _, batch, acting, _ = jax.eval_shape(self._collect, state, hyper, True)
        words = jnp.zeros((len(actors.over), learner.lesson_noise_size), jnp.uint32)
        learn = partial(self._learn, self.length)
        _, learning = jax.eval_shape(learn, weights, batch, hyper, state.env_steps, words)
        ring = replay.empty(batch, len(noise), settings.capacity // settings.rollout.parts)
        return state._replace(tally=trees.zeros(Tally(acting, learning)), ring=ring)

    def reopened(self, actors: Actors) -> Actors:
        """The actors in a new process, whose simulators on the host have no episodes yet."""
        return actors._replace(over=actors.over | self.env.on_host)

    def chunk(
        self, states: TrainState, hypers: Hyper, goal: Int[Array, ""], most: Int[Array, ""]
    ) -> TrainState:
        """Iterate M members until each has `goal` steps, or for `most` rollouts.

        A member that has arrived, or diverged, stands still. So where a run is cut into chunks, and
        which members share a device, changes nothing that a member learns.
        """

        def running(states: TrainState) -> Bool[Array, "M"]:
            return (states.env_steps < goal) & states.weights.finite

        # Loop conditions stay outside `vmap`, where a batched one would copy the replay at every pass.
        return lax.while_loop(
            lambda loop: (loop[0] < most) & running(loop[1]).any(),
            lambda loop: (loop[0] + 1, self._iterate(loop[1], hypers, running(loop[1]))),
            (jnp.int32(0), states),
        )[1]

    def _iterate(self, states: TrainState, hypers: Hyper, running: Bool[Array, "M"]) -> TrainState:
        states, chosen, noise = trees.each_member(self._act, states, hypers, running)
        enough = max(self.settings.replay.warmup, self.settings.replay.batch)
        learning = running & (states.rollouts >= -(-enough // self.settings.rollout.envs))

        def one_update(index: Array, loop: tuple[Weights, Tree]) -> tuple[Weights, Tree]:
            weights, totals = loop
            batch = trees.each_member(replay.take, states.ring, chosen[:, index])
            if self.learner.head.refit_every is not None:
                due = jnp.any(learning & refit_due(self.learner, weights, states.env_steps))
                refitted = partial(trees.each_member, self._refit)
                weights = lax.cond(due, refitted, lambda kept, *_: kept, weights, batch, states.env_steps)
            longest = lax.pmax(batch.valid.sum(axis=1).max(), PARTS) if len(self.cuts) > 1 else 0
            each_member = partial(trees.each_member, in_turn=self.in_turn)
            weights, stats = lax.switch(
                sum(longest > steps for steps in self.cuts[:-1]),
                [partial(each_member, partial(self._learn, steps)) for steps in self.cuts],
                *(weights, batch, hypers, states.env_steps, noise[:, index]),
            )
            stepped = weights, trees.add(totals, stats)
            # A lone member is here only if it learns, and each array that is selected takes time to compile.
            return trees.select(learning, stepped, loop) if len(learning) > 1 else stepped

        count = jnp.where(learning.any(), self.settings.update.per_rollout, 0)
        weights, totals = lax.fori_loop(
            0, count, one_update, (states.weights, trees.zeros(states.tally.learning))
        )
        tally = states.tally._replace(learning=trees.add(states.tally.learning, lax.psum(totals, PARTS)))
        return states._replace(weights=weights, tally=tally)

    def _act(
        self, state: TrainState, hyper: Hyper, running: Bool[Array, ""]
    ) -> tuple[TrainState, Array, Array]:
        """Store a rollout, and choose the sequences and the random words of the updates that follow it."""
        actors, batch, stats, noise = self._collect(state, hyper, running)
        stats, steps = lax.psum((stats, batch.valid.sum()), PARTS)
        ring = replay.add(state.ring, state.rollouts * self.envs_per_part, batch, running)
        actors, acting = trees.select(
            running, (actors, trees.add(state.tally.acting, stats)), (state.actors, state.tally.acting)
        )
        if self.settings.algo.standardise:
            raw, counted = trees.merge_leading((batch.before, batch.valid))
            scales = updated_scales(state.weights.online, self.env.view(raw), counted)
            state = state._replace(weights=trees.select(running, state.weights.given(scales), state.weights))
        state = state._replace(
            env_steps=state.env_steps + running * steps,
            rollouts=state.rollouts + running,
            tally=state.tally._replace(acting=acting),
            actors=actors,
            ring=ring,
        )
        if self.settings.replay.sequences is None:
            chosen = replay.in_passes(ring, noise[..., 0])
        else:
            chosen = replay.choose(ring, state.rollouts * self.envs_per_part, noise[..., 0])
        return state, chosen, noise.reshape(len(noise), -1, noise.shape[-1])[..., 1:]

    def _collect(
        self, state: TrainState, hyper: Hyper, running: Bool[Array, ""]
    ) -> tuple[Actors, Batch[Tree], dict[str, Ratio], Array]:
        """A rollout, and the random words for the updates. One draw serves the whole iteration."""
        parts, width = self._parts(), noise_width(self.env, self.learner)
        acting = self.envs_per_part * (self.length + 1) * width
        sampling = self.settings.update.per_rollout, self.batch_per_part, 1 + self.learner.lesson_noise_size
        labels = state.rollouts * self.settings.rollout.parts + parts
        noise = noise_for(stream_key(state.seed, Stream.TRAINING), labels, (acting + math.prod(sampling),))
        for_acting = noise[:, :acting].reshape(-1, self.length + 1, width).swapaxes(0, 1)
        for_sampling = noise[:, acting:].reshape(len(parts), *sampling).swapaxes(0, 1)
        epsilon = epsilon_at(hyper, state.env_steps - self.learner.prelude_steps)
        params, whole = state.weights.online, self.settings.rollout.window is None
        collected = collect(
            self.env.only_if(running), self.learner, params, state.actors, epsilon, for_acting, whole
        )
        return *collected, for_sampling

    def _learn(
        self, steps: int, weights: Weights, batch: Batch[Tree], hyper: Hyper, env_steps: Array, noise: Array
    ) -> tuple[Weights, dict[str, Ratio]]:
        batch = with_views(self.env, weights.online, replay.shortened(batch, steps))
        faded = lambda_at(hyper, self.settings.algo.lambda_fade, env_steps - self.learner.prelude_steps)
        hyper = hyper._replace(td_lambda=faded)
        return update(self.learner, self.settings.update, weights, batch, hyper, env_steps, noise)

    def _refit(self, weights: Weights, batch: Batch[Tree], env_steps: Array) -> Weights:
        gather = partial(lax.all_gather, axis_name=PARTS, tiled=True)
        whole = gather(batch._replace(carry=None), axis=1)._replace(carry=gather(batch.carry))
        return refit(self.learner, weights, with_views(self.env, weights.online, whole), env_steps)

    def _parts(self) -> Int[Array, "P"]:
        """The numbers of the data parts that this device holds."""
        count = self.settings.rollout.parts // lax.axis_size(PARTS)
        return lax.axis_index(PARTS) * count + jnp.arange(count)
