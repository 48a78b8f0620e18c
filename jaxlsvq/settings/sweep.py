"""Settings that may differ between the members of one program."""

from collections.abc import Mapping
from itertools import product

MAX_MEMBERS = 4096

TRACED = frozenset(
    {
        *("lr", "update.clip", "update.average_rate", "epsilon.start", "epsilon.end", "epsilon.steps"),
        *("algo.gamma", "algo.td_lambda", "algo.reward_scale", "algo.head.beta"),
        *("algo.novelty.start", "algo.novelty.steps", "algo.alpha", "algo.actor_lr_ratio"),
        *("algo.ratio_clip", "algo.value_clip", "algo.action_penalty"),
        *(
            f"algo.{term}_weight"
            for term in ("optimal", "bound", "information", "entropy", "divergence", "diversity")
        ),
        *("algo.spread_weight", "algo.smoothness_weight"),
    }
)
"""Inputs of the compiled program. A learner sees no other number in `Hyper`."""

Point = dict[str, float]
"""One value of each swept setting."""


def points(sweep: Mapping[str, list]) -> list[dict]:
    """Every combination. Their order does not depend on the order that the names were given in."""
    names = sorted(sweep)
    return [dict(zip(names, values, strict=True)) for values in product(*(sweep[name] for name in names))]


def spelt(point: Mapping[str, object]) -> str:
    return " ".join(f"{name}={value}" for name, value in point.items())
