"""The one update: gradients, clipping, optimisers, target and averaged weights, for every learner."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax
from jax.flatten_util import ravel_pytree
from jaxtyping import Bool, Int, UInt32

from jaxlsvq.errors import UserError
from jaxlsvq.learners.protocol import Learner, Lesson, Stage
from jaxlsvq.ops.trees import select, zeros
from jaxlsvq.settings import UpdateSettings
from jaxlsvq.training.optimisers import make_optimiser
from jaxlsvq.types import Batch, Hyper, Loss, Params, Ratio, Tree, View

PARTS = "parts"
"""The name of the mesh axis over which a member's data is spread."""


class Weights(NamedTuple):
    """`average` trails `online` and is the policy that is evaluated. `finite` is false after a divergence."""

    online: Params
    target: Params
    average: Params
    optimiser: dict[str, Tree]
    updates: Int[Array, ""]
    finite: Bool[Array, ""]

    def given(self, assigned: Mapping[str, Tree]) -> "Weights":
        """With weights that are not trained, which the target and the average take at once."""
        online, target, average = ({**params, **assigned} for params in self[:3])
        return self._replace(online=online, target=target, average=average)


type Stepped = tuple[Weights, dict[str, Ratio]]
"""New weights, and the statistics of the step that gave them."""


def init_weights(learner: Learner, settings: UpdateSettings, params: Params) -> Weights:
    groups = {
        group: _subset(params, networks)
        for stage in learner.prelude + learner.main_stages
        for group, networks in stage.groups.items()
    }
    states = {name: make_optimiser(settings, own).init(ravel_pytree(own)[0]) for name, own in groups.items()}
    return Weights(params, params, params, states, jnp.int32(0), jnp.bool_(True))


def update(
    learner: Learner,
    settings: UpdateSettings,
    weights: Weights,
    batch: Batch[View],
    hyper: Hyper,
    env_steps: Int[Array, ""],
    noise: UInt32[Array, "B R"],
) -> Stepped:
    """Run the learner's stages in order. The statistics are those of this device's share of the batch."""
    target = learner.head.target_params(lax.stop_gradient(weights.online), weights.target)
    lesson = Lesson(target, batch, hyper, env_steps, noise, partial(lax.psum, axis_name=PARTS))

    def run(stages: tuple[Stage, ...], weights: Weights) -> Stepped:
        stats: dict[str, Ratio] = {}
        for stage in stages:
            step = partial(_descend, stage, settings, lesson)
            weights, more = (
                _only_if(stage.when(weights.online), step, weights) if stage.when else step(weights)
            )
            stats |= more
        return weights, stats

    if learner.prelude:
        early = env_steps < learner.prelude_steps
        weights, early_stats = _only_if(early, partial(run, learner.prelude), weights)
        weights, stats = _only_if(~early, partial(run, learner.main_stages), weights)
        stats |= early_stats
    else:
        weights, stats = run(learner.main_stages, weights)
    updates = weights.updates + 1
    # At first the average follows more closely, so that it does not hold on to untrained weights.
    rate = jnp.maximum(hyper.average_rate, jnp.minimum(1, 10 / updates))
    moved = optax.incremental_update(weights.online, weights.target, settings.target_rate)
    return weights._replace(
        target=select(updates % settings.target_every == 0, moved, weights.target),
        average=optax.incremental_update(weights.online, weights.average, rate),
        updates=updates,
    ), stats


def refit_due(
    learner: Learner, weights: Weights, env_steps: Int[Array, "*members"]
) -> Bool[Array, "*members"]:
    every, frozen_at = learner.head.refit_every, learner.head.pretrain_steps
    if every is None:
        return jnp.zeros_like(weights.finite)
    frozen = (env_steps >= frozen_at) & (weights.updates > 0) if frozen_at else False
    return (weights.updates % every == 0) & jnp.logical_not(frozen)


def refit(learner: Learner, weights: Weights, whole_batch: Batch[View], env_steps: Int[Array, ""]) -> Weights:
    """Let the head set weights from data, if that is due. The target starts from the result too."""
    untrained = weights.updates == 0
    refitted = learner.head.refit(weights.online, whole_batch, untrained)
    changed = tuple(name for name in refitted if refitted[name] is not weights.online[name])
    due = refit_due(learner, weights, env_steps)
    online = select(due, _subset(refitted, changed), _subset(weights.online, changed))
    target = select(untrained, online, _subset(weights.target, changed))
    return weights._replace(online={**weights.online, **online}, target={**weights.target, **target})


def _only_if(wanted: Bool[Array, ""], step: Callable[[Weights], Stepped], weights: Weights) -> Stepped:
    """A loop of no or one pass. Unlike `cond`, it skips the work under `vmap` once no member wants it."""
    step = jax.jit(step)  # So that it is traced once.
    skipped = weights, zeros(jax.eval_shape(step, weights)[1])
    return lax.fori_loop(0, wanted.astype(int), lambda _, loop: step(loop[0]), skipped)


def _descend(stage: Stage, settings: UpdateSettings, lesson: Lesson, weights: Weights) -> Stepped:
    valid, hyper = lesson.batch.valid, lesson.hyper
    steps = jnp.sum(valid, dtype=jnp.float32)

    def summed_loss(params: Params) -> tuple[Array, Loss]:
        """The sum that, over all parts and divided by their steps, is the loss."""
        loss = stage.loss(params, lesson)
        for name, term in loss.terms.items():
            if term.shape != valid.shape:
                raise UserError(
                    f"the loss term {name} has shape {term.shape}, and should have [T, B] = {valid.shape}."
                )
        means = {f"loss/{name}": Ratio.mean(term, valid) for name, term in loss.terms.items()}
        total = sum((mean.total for mean in means.values()), jnp.zeros(()))
        return total, Loss({}, {**means, **loss.stats}, dict(loss.assigned))

    (loss, (_, reported, assigned)), gradients = jax.value_and_grad(summed_loss, has_aux=True)(weights.online)
    if not stage.groups:
        weights = weights.given(assigned)
    # One vector a group makes the optimiser a few large operations instead of hundreds of small ones.
    flat = {group: ravel_pytree(_subset(gradients, networks))[0] for group, networks in stage.groups.items()}
    flat, loss, all_steps = lax.psum((flat, loss, steps), PARTS)

    online, states, stats = weights.online | assigned, dict(weights.optimiser), dict(reported)
    finite = weights.finite & jnp.isfinite(loss)
    for group, networks in stage.groups.items():
        gradient = flat[group] / jnp.maximum(all_steps, 1)
        norm = jnp.linalg.norm(gradient)
        clipped = gradient * jnp.minimum(1, hyper.clip / (norm + 1e-6))
        own = _subset(online, networks)
        vector, unravel = ravel_pytree(own)
        direction, states[group] = make_optimiser(settings, own).update(clipped, states[group], vector)
        vector -= hyper.lr * (hyper.own[stage.lr_ratio] if stage.lr_ratio else 1) * direction
        online |= unravel(vector)
        finite &= jnp.isfinite(norm + vector @ vector)
        stats[f"train/{group}_gradient_norm"] = Ratio(norm, jnp.ones(()))
    return weights._replace(online=online, optimiser=states, finite=finite), stats


def _subset(params: Params, networks: tuple[str, ...]) -> Params:
    return {name: params[name] for name in networks}
