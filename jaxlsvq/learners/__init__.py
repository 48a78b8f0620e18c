"""Algorithms, as networks and losses."""

from collections.abc import Callable
from typing import Any

from jaxlsvq.errors import UserError
from jaxlsvq.learners.dave import DaveLearner
from jaxlsvq.learners.ddpg import FacmacLearner, MaddpgLearner
from jaxlsvq.learners.ldsa import LdsaLearner
from jaxlsvq.learners.mappo import MappoLearner
from jaxlsvq.learners.maven import MavenLearner
from jaxlsvq.learners.protocol import Learner
from jaxlsvq.learners.qtran import QtranLearner
from jaxlsvq.learners.rode import RodeLearner
from jaxlsvq.learners.roma import RomaLearner
from jaxlsvq.learners.weighted import WeightedLearner
from jaxlsvq.learners.widened import td_learner
from jaxlsvq.own import own_part
from jaxlsvq.settings.algo import AlgoSettings
from jaxlsvq.types import EnvSpec

VALUE_BASED: dict[str, Callable[[Any, EnvSpec], Learner]] = {
    "td": td_learner,
    "dave": DaveLearner,
    "qtran": QtranLearner,
    "weighted": WeightedLearner,
    "maven": MavenLearner,
    "roma": RomaLearner,
    "rode": RodeLearner,
    "ldsa": LdsaLearner,
}
ACTOR_CRITICS: dict[str, Callable[[Any, EnvSpec], Learner]] = {
    "maddpg": MaddpgLearner,
    "facmac": FacmacLearner,
    "mappo": MappoLearner,
}


def make_learner(algo: AlgoSettings, spec: EnvSpec) -> Learner:
    if spec.continuous and algo.learner in VALUE_BASED:
        raise UserError(
            f"algo={algo.name} needs discrete actions, and this task's are continuous. "
            f"Use one of {', '.join(ACTOR_CRITICS)} or their variants."
        )
    if algo.id:
        return own_part("algo.learner", algo.id, Learner, algo, spec, **algo.kwargs)
    return (VALUE_BASED | ACTOR_CRITICS)[algo.learner](algo, spec)
