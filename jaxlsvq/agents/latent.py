"""MAVEN's head, which is generated from the episode's latent."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from jaxlsvq.agents.head import Head
from jaxlsvq.ops.layers import fan_in_uniform
from jaxlsvq.types import EnvSpec, Params, View


class LatentHead(Head):
    """q_i = h_iᵀW, where W is one dense layer's output for [one-hot latent, one-hot id]."""

    def __init__(self, latents: int, spec: EnvSpec) -> None:
        self.latents, self.spec = latents, spec

    def init(self, key: Array, hidden: Float[Array, "B N H"], view: View) -> Params:
        shape, start = (hidden.shape[-1], self.spec.actions), fan_in_uniform(self.latents + self.spec.agents)
        rows = {"latent": self.latents, "id": self.spec.agents, "bias": 1}
        keys = dict(zip(rows, jax.random.split(key, len(rows)), strict=True))
        return {"head": {name: start(keys[name], (count, *shape)) for name, count in rows.items()}}

    def values(
        self, params: Params, hidden: Float[Array, "*batch N H"], context: Int[Array, "*batch"]
    ) -> Float[Array, "*batch N A"]:
        head = params["head"]
        by_latent = jnp.tensordot(jax.nn.one_hot(context, self.latents), head["latent"], axes=1)
        return hidden @ by_latent + jnp.einsum("...nh,nha->...na", hidden, head["id"] + head["bias"])
