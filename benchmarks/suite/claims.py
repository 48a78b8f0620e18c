"""Whether the seeds bear a claim out."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

RISK = 0.05
"""The chance of a wrong verdict, which the comparisons of one claim share."""

MARGIN = 0.05
"""Win rates that differ by less count as level."""

type Verdict = Literal["holds", "does not hold", "too close to tell"]
type Pair = tuple[Sequence[float], Sequence[float]]
"""A measure for each seed of the method, and of one rival on the same task."""


class Claim(NamedTuple):
    """That `method` is ahead of, or `level` with, every rival on every task. Less switching is ahead."""

    text: str
    method: str
    rivals: Sequence[str]
    measure: Literal["final", "mean_of_curve", "switch_rate"] = "final"
    level: bool = False


def above(text: str, method: str, *rivals: str) -> Claim:
    return Claim(text, method, rivals)


def level_with(text: str, method: str, *rivals: str) -> Claim:
    return Claim(text, method, rivals, level=True)


def verdicts(claim: Claim, pairs: Sequence[Pair]) -> list[Verdict]:
    """One for each pair, by Welch's interval for its difference of means, with Bonferroni's correction."""
    low, high = np.array([_interval(*pair, 1 - RISK / len(pairs)) for pair in pairs]).T
    if claim.measure == "switch_rate":
        low, high = -high, -low
    least, most = (-MARGIN, MARGIN) if claim.level else (0, np.inf)
    inside, outside = (low > least) & (high < most), (high < least) | (low > most)
    return np.select([inside, outside], ["holds", "does not hold"], "too close to tell").tolist()


def overall(each: Sequence[Verdict]) -> Verdict:
    if "does not hold" in each:
        return "does not hold"
    return "too close to tell" if "too close to tell" in each else "holds"


def _interval(ours: Sequence[float], theirs: Sequence[float], confidence: float) -> tuple[float, float]:
    if np.ptp(ours) == np.ptp(theirs) == 0:
        return (ours[0] - theirs[0],) * 2
    return stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval(confidence)
