"""Ways to combine the agents' utilities into the values that are regressed on the team's return."""

import flax.linen as nn

from jaxlsvq.mixers.plain import Independent, Vdn
from jaxlsvq.mixers.qmix import Qmix
from jaxlsvq.settings import PlainMixerSettings, QmixSettings


def make_mixer(settings: PlainMixerSettings | QmixSettings) -> nn.Module:
    """A module from utilities [..., N] and a state [..., S] to [..., 1], or to [..., N] if independent."""
    if isinstance(settings, QmixSettings):
        return Qmix(settings.embed, settings.width)
    return Vdn() if settings.name == "vdn" else Independent()
