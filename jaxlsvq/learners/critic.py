"""A second recurrent network and a mixer, which judge joint actions and never choose one."""

from collections.abc import Callable
from typing import NamedTuple

import jax
from jax import Array
from jaxtyping import Float, Int

from jaxlsvq.agents.agent import Agent
from jaxlsvq.agents.head import LinearHead
from jaxlsvq.learners.protocol import Situation
from jaxlsvq.mixers import Mixer
from jaxlsvq.settings.algo import AlgoSettings
from jaxlsvq.types import Batch, EnvSpec, Params, Tree, View


class Carries(NamedTuple):
    """The critic also steps while the team acts, so that a replayed window can start from its state.

    That state has the shape of the actor's, or is None for a critic without memory.
    """

    actor: Float[Array, "B N H"]
    critic: Tree


class Critic:
    """DAVE's alter ego, or weighted QMIX's unrestricted model. Its weights are `params["critic"]`."""

    def __init__(self, algo: AlgoSettings, spec: EnvSpec, mixer: Mixer) -> None:
        self.agent, self.mixer = Agent(algo, spec, LinearHead(spec.actions)), mixer

    def init(self, key: Array, view: View) -> Params:
        agent_key, mixer_key = jax.random.split(key)
        return {"critic": {**self.agent.init(agent_key, view), "mixer": self.mixer.init(mixer_key, view)}}

    def initial_carry(self, count: int) -> Carries:
        """For both networks, which are of one size."""
        return Carries(*[self.agent.initial_carry(count)] * 2)

    def step(self, params: Params, carry: Carries, now: Situation) -> Float[Array, "B N H"]:
        return self.agent.step(params["critic"], carry.critic, *now.inputs)

    def scorer(
        self, params: Params, batch: Batch[View], rows: slice
    ) -> Callable[[Int[Array, "J *batch N"]], Float[Array, "J *batch V"]]:
        """The values of J joint actions at each of the rows."""
        values, view = jax.tree.map(lambda leaf: leaf[rows], (self.values(params, batch), batch.seen))
        return self.mixer.scorer(params["critic"]["mixer"], values, view)

    def values(self, params: Params, batch: Batch[View]) -> Float[Array, "T+1 B N A"]:
        return self.agent.unroll(params["critic"], batch, batch.carry.critic)

    def taken(self, params: Params, batch: Batch[View]) -> Float[Array, "T B V"]:
        """The value of the replayed actions."""
        values = self.values(params, batch)[:-1]
        return self.mixer.score(params["critic"]["mixer"], values, batch.before, batch.action)
