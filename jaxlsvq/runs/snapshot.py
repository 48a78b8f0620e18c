"""What a checkpoint holds: the policy, as a small item of its own, and the rest."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxlsvq.training.iteration import TrainState
from jaxlsvq.types import Params, Tree

POLICY = "policy"


class Progress(NamedTuple):
    """The host's own state. `logged` and `evaluated` are each member's steps when that last happened."""

    wall_s: Float[np.ndarray, ""]
    metrics_lines: Int[np.ndarray, ""]
    total_steps: Int[np.ndarray, ""]
    logged: Int[np.ndarray, "M"]
    evaluated: Int[np.ndarray, "M"]

    @classmethod
    def at_start(cls, members: int) -> "Progress":
        return cls(
            np.array(0.0), np.array(0), np.array(0), np.zeros(members, np.int32), np.zeros(members, np.int32)
        )


class Policy(NamedTuple):
    params: Params
    env_steps: Int[np.ndarray, "M"]


def policy_item(state: TrainState) -> dict[str, Tree]:
    return {POLICY: Policy(state.weights.average, state.env_steps)}  # type: ignore[arg-type]


def to_items(state: TrainState, progress: Progress) -> dict[str, Tree]:
    rest = state._replace(weights=state.weights._replace(average={}))
    return {**policy_item(state), "training": {"state": rest, "progress": progress}}


def from_items(items: dict[str, Tree]) -> tuple[TrainState, Progress]:
    state = items["training"]["state"]
    weights = state.weights._replace(average=items[POLICY].params)
    return state._replace(weights=weights), items["training"]["progress"]
