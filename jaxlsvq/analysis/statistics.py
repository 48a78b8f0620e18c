"""Summaries over seeds."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import stats

from jaxlsvq.analysis.studies import Curve

RESAMPLES = 5000


class Band(NamedTuple):
    """The quartiles over the seeds that have got to each step."""

    steps: Float[np.ndarray, "points"]
    seeds: Int[np.ndarray, "points"]
    low: Float[np.ndarray, "points"]
    median: Float[np.ndarray, "points"]
    high: Float[np.ndarray, "points"]


class Score(NamedTuple):
    """`low` and `high` bound the 95% bootstrap interval of the interquartile mean. One seed has none."""

    seeds: int
    steps: int
    median: float
    iqm: float
    low: float | None
    high: float | None


def band(seeds: Sequence[Curve]) -> Band:
    """At the longest seed's points. The other seeds are interpolated."""
    steps = max(seeds, key=lambda curve: (curve.steps[-1], len(curve.steps))).steps
    first = min(max(curve.steps[0] for curve in seeds), min(curve.steps[-1] for curve in seeds))
    steps = np.maximum(steps, first)  # So that no seed is made up before it begins.
    # Seeds with one budget end a few steps apart, so each counts up to the point nearest its end.
    halfway = steps - np.diff(steps, prepend=steps[0]) / 2
    values = np.array(
        [np.where(curve.steps[-1] >= halfway, np.interp(steps, *curve), np.nan) for curve in seeds]
    )
    return Band(steps, np.isfinite(values).sum(axis=0), *np.nanpercentile(values, [25, 50, 75], axis=0))


def final_score(seeds: Sequence[Curve]) -> Score:
    """At the most steps that all seeds have, from each one's nearest point."""
    steps = min(curve.steps[-1] for curve in seeds)
    values = np.sort([curve.values[np.abs(curve.steps - steps).argmin()] for curve in seeds])
    iqm, low, high = partial(stats.trim_mean, proportiontocut=0.25), None, None
    if len(values) > 1:
        resampled = stats.bootstrap([values], iqm, n_resamples=RESAMPLES, method="percentile", rng=0)
        low, high = map(float, resampled.confidence_interval)
    return Score(len(values), int(steps), float(np.median(values)), float(iqm(values)), low, high)
