"""Running moments of observations and states, for tasks whose features differ widely in scale.

They are kept among the weights, so that a policy is always scored with the scales that it learnt with.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float

from jaxlsvq.ops.trees import select
from jaxlsvq.training.update import PARTS
from jaxlsvq.types import Params, View

SCALES = "scales"
FIELDS = ("obs", "state")
WIDEST = 5.0
"""In standard deviations. A feature that has never varied would otherwise have no bound."""


class Moments(NamedTuple):
    steps: Float[Array, ""]
    mean: Float[Array, "*features"]
    variance: Float[Array, "*features"]


def initial_scales(view: View) -> Params:
    """Each agent's observation has its own: one column may mean another thing to another agent."""
    rows = {name: getattr(view, name)[0] for name in FIELDS}
    return {SCALES: {name: Moments(jnp.zeros(()), 0 * row, 0 * row + 1) for name, row in rows.items()}}


def standardised(params: Params, view: View) -> View:
    return view._replace(
        **{
            name: jnp.clip((getattr(view, name) - mean) * lax.rsqrt(variance + 1e-8), -WIDEST, WIDEST)
            for name, (_, mean, variance) in params.get(SCALES, {}).items()
        }
    )


def updated_scales(params: Params, raw: View, counted: Bool[Array, "B"]) -> Params:
    """The moments of all rows so far, with the counted ones of every data part."""
    return {SCALES: {name: _merged(params[SCALES][name], getattr(raw, name), counted) for name in FIELDS}}


def _merged(old: Moments, rows: Array, counted: Array) -> Moments:
    def total(values: Array) -> Array:
        return lax.psum(select(counted, values, 0.0).sum(axis=0), PARTS)

    steps = old.steps + total(jnp.ones(len(counted)))
    divisor = jnp.maximum(steps, 1)
    mean = old.mean + total(rows - old.mean) / divisor
    squares = old.steps * (old.variance + (mean - old.mean) ** 2) + total((rows - mean) ** 2)
    return Moments(steps, mean, squares / divisor)
