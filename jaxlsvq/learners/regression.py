"""Fitting joint values to bootstrapped returns, which every value learner does."""

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from jaxlsvq.learners.protocol import Lesson
from jaxlsvq.ops.returns import lambda_returns
from jaxlsvq.types import Loss, Ratio


def returns_from(next_value: Float[Array, "T B V"], lesson: Lesson) -> Float[Array, "T B V"]:
    """Regression targets, given the value of the row after each transition."""
    batch, hyper = lesson.batch, lesson.hyper
    reward, discount = hyper.reward_scale * batch.reward, hyper.gamma * batch.discount
    return lambda_returns(reward, discount, batch.valid, lax.stop_gradient(next_value), hyper.td_lambda)


def td_loss(
    taken: Float[Array, "T B V"],
    returns: Float[Array, "T B #V"],
    lesson: Lesson,
    weight: Float[Array, "T B #V"] | float = 1,
) -> Loss:
    """The squared error, and the mean value."""
    mean_value = Ratio.mean(taken.mean(axis=-1) / lesson.hyper.reward_scale, lesson.batch.valid)
    return Loss({"td": jnp.mean(weight * (taken - returns) ** 2, axis=-1)}, {"train/value": mean_value})
