"""The recurrent network that all agents share."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Bool, Float

from jaxlsvq.ops.choice import as_numbers
from jaxlsvq.ops.layers import Mlp, fan_in_uniform
from jaxlsvq.types import Action

KEPT = "kept"
"""Marks the few activations that are worth storing for the gradient. The rest are cheaper to recompute."""


@jax.custom_jvp
def _tanh(inputs: Array) -> Array:
    """`jnp.tanh`, with its derivative taken from the kept output."""
    return jnp.tanh(inputs)


@_tanh.defjvp
def _tanh_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    outputs = checkpoint_name(jnp.tanh(*primals), KEPT)
    return outputs, tangents[0] * (1 - outputs * outputs)


def _sigmoid(inputs: Array) -> Array:
    return 0.5 * _tanh(0.5 * inputs) + 0.5


def gates(name: str, rows: Float[Array, "B inputs"], width: int) -> Float[Array, "B 3*H"]:
    """One of a GRU's two products, within a compact module. Flax's cell makes six, which is slower."""
    start = fan_in_uniform(width)
    return nn.Dense(3 * width, kernel_init=start, bias_init=start, name=name)(rows)


def gru(hidden: Float[Array, "B H"], driven: Float[Array, "B 3*H"]) -> Float[Array, "B H"]:
    """PyTorch's GRU cell, within a compact module, given the `gates` of its input."""
    reset_in, keep_in, new_in = jnp.split(driven, 3, axis=-1)
    reset_hidden, keep_hidden, new_hidden = jnp.split(
        gates("gru_hidden", hidden, hidden.shape[-1]), 3, axis=-1
    )
    new = _tanh(new_in + _sigmoid(reset_in + reset_hidden) * checkpoint_name(new_hidden, KEPT))
    return new + _sigmoid(keep_in + keep_hidden) * (hidden - new)


class Torso(nn.Module):
    """One step of PyMARL's agent: dense layers on [observation, last action, agent id], and a GRU.

    `actions` is the width of the last action as an input; 0 leaves it out.
    `obs` may be a `UnitReader`'s summary of the observation.
    """

    width: int
    layers: int
    actions: int
    layer_norm: bool
    input_norm: bool
    agent_id: bool = True

    def __call__(
        self,
        hidden: Float[Array, "B N H"],
        obs: Float[Array, "B N O"],
        last_action: Action,
        first: Bool[Array, "B"],
    ) -> Float[Array, "B N H"]:
        return self.recur(hidden, self.drive(obs, last_action), first)

    @nn.compact
    def drive(self, obs: Float[Array, "*batch N O"], last_action: Action) -> Float[Array, "*batch N 3*H"]:
        """All of a step that does not depend on the step before."""
        *_, agents, obs_size = obs.shape
        start = fan_in_uniform(obs_size + self.actions + agents)
        seen = obs.reshape(-1, obs_size)
        if self.input_norm:
            seen = nn.standardize(seen, epsilon=1e-5)

        # One product for each kind of input spares joining them; the id's is just a bias for each agent.
        rows = nn.Dense(self.width, kernel_init=start, bias_init=start, name="obs")(seen)
        if self.actions:
            acted = as_numbers(last_action, self.actions).reshape(-1, self.actions)
            rows += nn.Dense(self.width, use_bias=False, kernel_init=start, name="last_action")(acted)
        if self.agent_id:
            rows = rows.reshape(-1, agents, self.width) + self.param("id", start, (agents, self.width))
        rows = self._activate(rows.reshape(-1, self.width), "norm")
        for index in range(1, self.layers):
            rows = self._activate(Mlp((self.width,), name=f"dense{index}")(rows), f"norm{index}")
        return gates("gru_input", rows, self.width).reshape(*obs.shape[:-1], -1)

    @nn.compact
    def recur(
        self, hidden: Float[Array, "B N H"], driven: Float[Array, "B N 3*H"], first: Bool[Array, "B"]
    ) -> Float[Array, "B N H"]:
        remembered = jnp.where(first[:, None, None], 0, hidden).reshape(-1, self.width)
        return gru(remembered, driven.reshape(len(remembered), -1)).reshape(hidden.shape)

    @nn.nowrap
    def _activate(self, rows: Array, name: str) -> Array:
        rows = checkpoint_name(rows, KEPT)
        return nn.relu(nn.LayerNorm(epsilon=1e-5, name=name)(rows) if self.layer_norm else rows)
