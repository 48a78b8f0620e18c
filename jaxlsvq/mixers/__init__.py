"""Ways to combine the agents' utilities into the values that are regressed on the team's return."""

from jaxlsvq.mixers.dense import Dense
from jaxlsvq.mixers.mixer import Mixer
from jaxlsvq.mixers.plain import Independent, Vdn
from jaxlsvq.mixers.qmix import Qmix
from jaxlsvq.mixers.qplex import Qplex
from jaxlsvq.own import own_part
from jaxlsvq.settings.algo import DenseMixerSettings, MixerSettings, OwnSettings, QmixSettings, QplexSettings


def make_mixer(settings: MixerSettings) -> Mixer:
    match settings:
        case QmixSettings():
            return Qmix(settings.embed, settings.width, monotonic=settings.name == "qmix")
        case QplexSettings():
            return Qplex(settings)
        case DenseMixerSettings():
            return Dense(settings.width)
        case OwnSettings():
            return own_part("algo.mixer", settings.id, Mixer, **settings.kwargs)
    return Vdn() if settings.name == "vdn" else Independent()
