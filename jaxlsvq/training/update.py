"""The one update: gradients, clipping, optimisers, target and averaged weights, for every learner."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax
from jax.flatten_util import ravel_pytree
from jaxtyping import Bool, Int, UInt32

from jaxlsvq.learners.protocol import Learner, Lesson, Stage
from jaxlsvq.ops.trees import select
from jaxlsvq.settings import UpdateSettings
from jaxlsvq.types import Batch, Hyper, Params, Ratio, Tree, View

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


def make_optimiser(name: str) -> optax.GradientTransformation:
    """The step's direction, with PyTorch's conventions: RMSProp's ε is outside the root."""
    return optax.scale_by_adam() if name == "adam" else optax.scale_by_rms(0.99, 1e-5, eps_in_sqrt=False)


def init_weights(learner: Learner, settings: UpdateSettings, params: Params) -> Weights:
    optimiser = make_optimiser(settings.optimiser)
    states = {
        group: optimiser.init(ravel_pytree(_subset(params, networks))[0])
        for stage in learner.stages
        for group, networks in stage.groups.items()
    }
    return Weights(params, params, params, states, jnp.int32(0), jnp.bool_(True))


def update(
    learner: Learner,
    settings: UpdateSettings,
    weights: Weights,
    batch: Batch[View],
    hyper: Hyper,
    env_steps: Int[Array, ""],
    noise: UInt32[Array, "B R"],
) -> tuple[Weights, dict[str, Ratio]]:
    """Run the learner's stages in order. The statistics are those of this device's share of the batch."""
    stats: dict[str, Ratio] = {}
    lesson = Lesson(weights.target, batch, hyper, env_steps, noise)
    for stage in learner.stages:
        weights, stage_stats = _descend(stage, make_optimiser(settings.optimiser), weights, lesson)
        stats |= stage_stats
    updates = weights.updates + 1
    # At first the average follows more closely, so that it does not hold on to untrained weights.
    rate = jnp.maximum(hyper.average_rate, jnp.minimum(1, 10 / updates))
    return weights._replace(
        target=select(updates % settings.target_every == 0, weights.online, weights.target),
        average=optax.incremental_update(weights.online, weights.average, rate),
        updates=updates,
    ), stats


def refit_due(learner: Learner, weights: Weights) -> Bool[Array, "*members"]:
    every = learner.head.refit_every
    return jnp.zeros_like(weights.finite) if every is None else weights.updates % every == 0


def refit(learner: Learner, weights: Weights, whole_batch: Batch[View]) -> Weights:
    """Let the head set weights from data, if that is due. The target starts from the result too."""
    untrained = weights.updates == 0
    refitted = learner.head.refit(weights.online, whole_batch, untrained)
    online = select(refit_due(learner, weights), refitted, weights.online)
    return weights._replace(online=online, target=select(untrained, online, weights.target))


def _descend(
    stage: Stage, optimiser: optax.GradientTransformation, weights: Weights, lesson: Lesson
) -> tuple[Weights, dict[str, Ratio]]:
    valid, hyper = lesson.batch.valid, lesson.hyper
    steps = jnp.sum(valid, dtype=jnp.float32)

    def summed_loss(params: Params) -> tuple[Array, dict[str, Ratio]]:
        """The sum that, over all parts and divided by their steps, is the loss."""
        loss, total, means = stage.loss(params, lesson), jnp.zeros(()), {}
        for name, term in loss.terms.items():
            by_step = term.shape == valid.shape
            mean = means[f"loss/{name}"] = Ratio.mean(term, valid if by_step else jnp.ones(term.shape, bool))
            total += mean.total if by_step else mean.total * lax.pmean(steps, PARTS) / len(term)
        return total, {**means, **loss.stats}

    (loss, stats), gradients = jax.value_and_grad(summed_loss, has_aux=True)(weights.online)
    # One vector a group makes the optimiser a few large operations instead of hundreds of small ones.
    flat = {group: ravel_pytree(_subset(gradients, networks))[0] for group, networks in stage.groups.items()}
    flat, loss, all_steps = lax.psum((flat, loss, steps), PARTS)

    online, states = dict(weights.online), dict(weights.optimiser)
    finite = weights.finite & jnp.isfinite(loss)
    for group, networks in stage.groups.items():
        gradient = flat[group] / jnp.maximum(all_steps, 1)
        norm = jnp.linalg.norm(gradient)
        clipped = gradient * jnp.minimum(1, hyper.clip / (norm + 1e-6))
        direction, states[group] = optimiser.update(clipped, states[group])
        vector, unravel = ravel_pytree(_subset(online, networks))
        vector -= hyper.lr * direction
        online |= unravel(vector)
        finite &= jnp.isfinite(norm + vector @ vector)
        stats[f"train/{group}_gradient_norm"] = Ratio(norm, jnp.ones(()))
    return weights._replace(online=online, optimiser=states, finite=finite), stats


def _subset(params: Params, networks: tuple[str, ...]) -> Params:
    return {name: params[name] for name in networks}
