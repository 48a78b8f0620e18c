"""QMIX-Large (section 4.4 of the LSVQ paper): a plain agent with as many weights as LSVQ's."""

from bisect import bisect_left

import jax

from jaxlsvq.agents.agent import Agent
from jaxlsvq.learners.td import TdLearner
from jaxlsvq.ops.trees import count
from jaxlsvq.settings.algo import TdSettings
from jaxlsvq.types import EnvSpec, view_shapes


def td_learner(algo: TdSettings, spec: EnvSpec) -> TdLearner:
    """With `as_large_as`, at the width that comes closest to an agent with that head at `algo.width`."""
    if algo.as_large_as is None:
        return TdLearner(algo, spec)
    goal = acting_weights(algo.model_copy(update={"head": algo.as_large_as}), spec)

    def weights(width: int) -> int:
        return acting_weights(algo.model_copy(update={"width": width}), spec)

    # The GRU alone has 6·width² weights.
    enough = bisect_left(range(int((goal / 6) ** 0.5) + 1), goal, lo=2, key=weights)
    width = min(enough - 1, enough, key=lambda width: abs(weights(width) - goal))
    learner = TdLearner(algo.model_copy(update={"width": width}), spec)
    learner.notes = (
        f"The agent has {weights(width):,} weights at width {width}. "
        f"LSVQ's has {goal:,} at width {algo.width}.",
    )
    return learner


def acting_weights(algo: TdSettings, spec: EnvSpec) -> int:
    """The weights that acting uses, so neither the mixer nor LSVQ's decoder."""
    params = jax.eval_shape(lambda view: Agent(algo, spec).init(jax.random.key(0), view), view_shapes(spec))
    return count(params) - count(params.get("subtasks", {}).get("decoder"))
