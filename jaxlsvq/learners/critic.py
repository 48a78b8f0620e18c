"""A second recurrent network and a mixer, which judge joint actions and never choose one."""

from typing import NamedTuple

import jax
from jax import Array
from jaxtyping import Float

from jaxlsvq.agents.agent import Agent
from jaxlsvq.mixers import Mixer
from jaxlsvq.settings import AlgoSettings
from jaxlsvq.types import Batch, EnvSpec, Params, View


class Carries(NamedTuple):
    """The critic also steps while the team acts, so that a replayed window can start from its state."""

    actor: Float[Array, "B N H"]
    critic: Float[Array, "B N H"]


class Critic:
    """DAVE's alter ego, or weighted QMIX's unrestricted model. Its weights are `params["critic"]`."""

    def __init__(self, algo: AlgoSettings, spec: EnvSpec, mixer: Mixer) -> None:
        self.agent, self.mixer = Agent(algo, spec, acts=False), mixer

    def init(self, key: Array, view: View) -> Params:
        agent_key, mixer_key = jax.random.split(key)
        return {"critic": {**self.agent.init(agent_key, view), "mixer": self.mixer.init(mixer_key, view)}}

    def values(self, params: Params, batch: Batch[View]) -> Float[Array, "T+1 B N A"]:
        return self.agent.unroll(params["critic"], batch._replace(carry=batch.carry.critic))

    def taken(self, params: Params, batch: Batch[View]) -> Float[Array, "T B V"]:
        """The value of the replayed actions."""
        values = self.values(params, batch)[:-1]
        return self.mixer.score(params["critic"]["mixer"], values, batch.before, batch.action)
