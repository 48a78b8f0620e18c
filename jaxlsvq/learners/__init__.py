"""Algorithms, as networks and losses."""

from jaxlsvq.learners.protocol import Learner
from jaxlsvq.learners.td import TdLearner
from jaxlsvq.settings import AlgoSettings
from jaxlsvq.types import EnvSpec

LEARNERS = {"td": TdLearner}


def make_learner(algo: AlgoSettings, spec: EnvSpec) -> Learner:
    return LEARNERS[algo.learner](algo, spec)
