"""QMIX's mixer, with its monotonic constraint or free of it."""

import flax.linen as nn
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from jaxlsvq.mixers.mixer import Mix, Mixer
from jaxlsvq.ops.layers import Mlp
from jaxlsvq.types import Tree, View


class Hypernetworks(nn.Module):
    """W₁, b₁, w₂ and b₂, from the state. With no `width`, W₁ and w₂ come from single layers."""

    embed: int
    width: int | None

    @nn.compact
    def __call__(self, state: Float[Array, "*batch S"], agents: int) -> tuple[Array, Array, Array, Array]:
        hidden = (self.width,) if self.width else ()
        w1 = Mlp((*hidden, agents * self.embed), name="w1")(state)
        b1 = Mlp((self.embed,), name="b1")(state)
        w2 = Mlp((*hidden, self.embed), name="w2")(state)
        b2 = Mlp((self.embed, 1), name="b2")(state)
        return w1.reshape(*state.shape[:-1], agents, -1), b1, w2, b2


class Qmix(Mixer):
    """Q_tot = ELU(qᵀ|W₁| + b₁)·|w₂| + b₂, with every weight generated from the state.

    The absolute values give ∂Q_tot/∂q_i ≥ 0, the constraint in section 2.2 of the LSVQ paper.
    Without them this is DAVE's IGM-free mixer.
    """

    def __init__(self, embed: int, width: int | None, monotonic: bool) -> None:
        self.hypernetworks, self.monotonic = Hypernetworks(embed, width), monotonic

    def init(self, key: Array, view: View) -> Tree:
        return self.hypernetworks.init(key, view.state, view.alive.shape[-1])

    def prepare(self, weights: Tree, values: Float[Array, "*batch N A"], view: View) -> Mix:
        w1, b1, w2, b2 = self.hypernetworks.apply(weights, view.state, values.shape[-2])  # type: ignore[misc]
        if self.monotonic:
            w1, w2 = jnp.abs(w1), jnp.abs(w2)

        def mix(utilities: Array, actions: Array) -> Array:
            hidden = nn.elu(jnp.einsum("j...n,...ne->...je", utilities, w1) + b1[..., None, :])
            return jnp.einsum("...je,...e->j...", hidden, w2)[..., None] + b2

        return mix
