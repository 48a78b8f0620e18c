"""The recurrent network that all agents share."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Bool, Float, Int

from jaxlsvq.ops.layers import fan_in_uniform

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


def gru(hidden: Float[Array, "B H"], inputs: Float[Array, "B inputs"]) -> Float[Array, "B H"]:
    """PyTorch's GRU cell, within a compact module. Flax's makes six small products where two are faster."""
    width = hidden.shape[-1]
    start = fan_in_uniform(width)

    def gates(name: str, rows: Array) -> list[Array]:
        return jnp.split(nn.Dense(3 * width, kernel_init=start, bias_init=start, name=name)(rows), 3, axis=-1)

    reset_in, keep_in, new_in = gates("gru_input", inputs)
    reset_hidden, keep_hidden, new_hidden = gates("gru_hidden", hidden)
    new = _tanh(new_in + _sigmoid(reset_in + reset_hidden) * checkpoint_name(new_hidden, KEPT))
    return new + _sigmoid(keep_in + keep_hidden) * (hidden - new)


class Torso(nn.Module):
    """One step of PyMARL's agent: a dense layer on [observation, last action, agent id], ReLU and a GRU.

    `actions` is the width of the last action's one-hot form; 0 leaves that input out.
    """

    width: int
    actions: int
    layer_norm: bool

    @nn.compact
    def __call__(
        self,
        hidden: Float[Array, "B N H"],
        obs: Float[Array, "B N O"],
        last_action: Int[Array, "B N"],
        first: Bool[Array, "B"],
    ) -> Float[Array, "B N H"]:
        batch, agents, obs_size = obs.shape
        start = fan_in_uniform(obs_size + self.actions + agents)

        # One product for each kind of input spares joining them; the id's is just a bias for each agent.
        inputs = nn.Dense(self.width, kernel_init=start, bias_init=start, name="obs")(
            obs.reshape(-1, obs_size)
        )
        if self.actions:
            acted = jax.nn.one_hot(last_action.reshape(-1), self.actions)
            inputs += nn.Dense(self.width, use_bias=False, kernel_init=start, name="last_action")(acted)
        inputs = inputs.reshape(batch, agents, -1) + self.param("id", start, (agents, self.width))
        inputs = checkpoint_name(inputs.reshape(-1, self.width), KEPT)
        if self.layer_norm:
            inputs = nn.LayerNorm(epsilon=1e-5, name="norm")(inputs)
        remembered = jnp.where(first[:, None, None], 0, hidden).reshape(-1, self.width)
        return gru(remembered, nn.relu(inputs)).reshape(hidden.shape)
