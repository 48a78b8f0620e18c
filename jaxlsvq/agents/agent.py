"""A torso and a head: the network that acts."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from jaxlsvq.agents.head import Head, LinearHead
from jaxlsvq.agents.lsvq import LsvqHead
from jaxlsvq.agents.torso import KEPT, Torso
from jaxlsvq.ops.layers import forward
from jaxlsvq.settings import AlgoSettings, LsvqSettings
from jaxlsvq.types import Batch, EnvSpec, Params, View


class Agent:
    """Action values for every agent of a team, from shared weights."""

    def __init__(self, algo: AlgoSettings, spec: EnvSpec) -> None:
        self.spec = spec
        self.torso = Torso(algo.width, spec.actions * algo.last_action, algo.layer_norm)
        self.head: Head = (
            LsvqHead(algo.head, spec, algo.width)
            if isinstance(algo.head, LsvqSettings)
            else LinearHead(spec.actions)
        )

    def initial_carry(self, count: int) -> Float[Array, "B N H"]:
        return jnp.zeros((count, self.spec.agents, self.torso.width))

    def init(self, key: Array, view: View) -> Params:
        torso_key, head_key = jax.random.split(key)
        hidden, first = self.initial_carry(len(view.obs)), jnp.ones(len(view.obs), bool)
        torso = self.torso.init(torso_key, hidden, view.obs, jnp.zeros(view.alive.shape, int), first)
        return {"torso": torso, **self.head.init(head_key, hidden, view)}

    def step(
        self,
        params: Params,
        hidden: Float[Array, "B N H"],
        obs: Float[Array, "B N O"],
        last_action: Int[Array, "B N"],
        first: Bool[Array, "B"],
    ) -> tuple[Float[Array, "B N H"], Float[Array, "B N A"]]:
        hidden = forward(self.torso, params["torso"], hidden, obs, last_action, first)
        return hidden, self.head.values(params, hidden, obs)

    def unroll(self, params: Params, batch: Batch[View]) -> Float[Array, "T+1 B N A"]:
        """The values at every row: what `step` gives, row after row."""

        def remember(hidden: Array, row: tuple[Array, Array, Array]) -> tuple[Array, Array]:
            hidden = forward(self.torso, params["torso"], hidden, *row)
            return hidden, hidden

        policy = jax.checkpoint_policies.save_only_these_names(KEPT)
        rows = batch.seen.obs, batch.last_action, batch.first
        _, hidden = lax.scan(jax.checkpoint(remember, prevent_cse=False, policy=policy), batch.carry, rows)
        return self.head.values(params, hidden, batch.seen.obs)
