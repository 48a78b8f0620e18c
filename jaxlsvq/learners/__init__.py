"""Algorithms, as networks and losses."""

from jaxlsvq.learners.dave import DaveLearner
from jaxlsvq.learners.maven import MavenLearner
from jaxlsvq.learners.protocol import Learner
from jaxlsvq.learners.qtran import QtranLearner
from jaxlsvq.learners.td import TdLearner
from jaxlsvq.learners.weighted import WeightedLearner
from jaxlsvq.settings import AlgoSettings, DaveSettings, MavenSettings, QtranSettings, WeightedSettings
from jaxlsvq.types import EnvSpec


def make_learner(algo: AlgoSettings, spec: EnvSpec) -> Learner:
    match algo:
        case DaveSettings():
            return DaveLearner(algo, spec)
        case QtranSettings():
            return QtranLearner(algo, spec)
        case WeightedSettings():
            return WeightedLearner(algo, spec)
        case MavenSettings():
            return MavenLearner(algo, spec)
    return TdLearner(algo, spec)
