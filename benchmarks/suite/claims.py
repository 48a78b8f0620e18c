"""Whether the seeds bear a claim out."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import stats

RISK = 0.05
"""The chance of a wrong verdict, which the comparisons of one claim share."""

MARGIN = 0.05
"""Win rates that differ by less count as level."""

type Verdict = Literal["Holds", "Does not hold", "Too close to tell"]
type Pair = tuple[Sequence[float], Sequence[float]]
"""A measure for each seed of the method, and of one rival on the same task."""


class Claim(NamedTuple):
    """That `method` is ahead of, or `level` with, every rival on every task. Less switching is ahead."""

    text: str
    method: str
    rivals: Sequence[str]
    measure: Literal["final", "switch_rate"] = "final"
    level: bool = False


def above(text: str, method: str, *rivals: str) -> Claim:
    return Claim(text, method, rivals)


def level_with(text: str, method: str, *rivals: str) -> Claim:
    return Claim(text, method, rivals, level=True)


def verdict(claim: Claim, pairs: Sequence[Pair]) -> Verdict:
    """By Welch's interval for each difference of means, with Bonferroni's correction."""
    low, high = np.array([_interval(*pair, 1 - RISK / len(pairs)) for pair in pairs]).T
    if claim.measure == "switch_rate":
        low, high = -high, -low
    least, most = (-MARGIN, MARGIN) if claim.level else (0, np.inf)
    if ((low > least) & (high < most)).all():
        return "Holds"
    return "Does not hold" if ((high < least) | (low > most)).any() else "Too close to tell"


def _interval(ours: Sequence[float], theirs: Sequence[float], confidence: float) -> tuple[float, float]:
    if np.ptp(ours) == np.ptp(theirs) == 0:
        return (ours[0] - theirs[0],) * 2
    return stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval(confidence)
