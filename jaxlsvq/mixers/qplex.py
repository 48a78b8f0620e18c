"""QPLEX's duplex duelling mixer."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from jaxlsvq.mixers.mixer import Mix, Mixer
from jaxlsvq.ops.choice import greedy, joint_one_hot, value_of
from jaxlsvq.ops.layers import Mlp, finish, forward, shared_part
from jaxlsvq.settings.algo import QplexSettings
from jaxlsvq.types import Tree, View

LEAST_WEIGHT = 1e-10


class Qplex(Mixer):
    """Q_tot = Σ_i (w_i·q_i + c_i) + Σ_i (κ_i - 1)·sg(a_i), with the advantage a_i = w_i·(q_i - max q_i).

    κ_i = Σ_h |f_h(s)|·sigmoid(g_h(s))_i·sigmoid(k_h(s, u))_i is positive, so the agents' own best
    actions remain the team's best, however the other joint actions are valued.
    """

    def __init__(self, settings: QplexSettings) -> None:
        self.settings = settings

    def init(self, key: Array, view: View) -> Tree:
        agents, actions = view.legal.shape[-2:]
        acted = jnp.concatenate([view.state, jnp.zeros((len(view.state), agents * actions))], axis=-1)
        keys = jax.random.split(key, 5)

        def heads(key: Array, outputs: int, inputs: Array) -> Tree:
            each_head = jax.vmap(self._head(outputs).init, (0, None))
            return each_head(jax.random.split(key, self.settings.heads), inputs)

        return {
            "w": self._rescaler(agents).init(keys[0], view.state),
            "c": self._rescaler(agents).init(keys[1], view.state),
            "f": heads(keys[2], 1, view.state),
            "g": heads(keys[3], agents, view.state),
            "k": heads(keys[4], agents, acted),
        }

    def prepare(self, weights: Tree, values: Float[Array, "*batch N A"], view: View) -> Mix:
        agents, count = values.shape[-2:]
        w, c = (forward(self._rescaler(agents), weights[name], view.state) for name in "wc")
        w = jnp.abs(w) + LEAST_WEIGHT
        f = jax.vmap(lambda head: forward(self._head(1), head, view.state))(weights["f"])
        g = jax.vmap(lambda head: forward(self._head(agents), head, view.state))(weights["g"])
        attention = ((jnp.abs(f) + LEAST_WEIGHT) * jax.nn.sigmoid(g))[:, None]
        shared = jax.vmap(shared_part, (0, None))(weights["k"], view.state)
        best = value_of(values, greedy(values, view.legal))

        def mix(utilities: Array, actions: Array) -> Array:
            k = jax.vmap(finish, (0, 0, None))(weights["k"], shared, joint_one_hot(actions, count))
            kappa = jnp.sum(attention * jax.nn.sigmoid(k), axis=0)
            advantage = lax.stop_gradient(w * (utilities - best))
            return jnp.sum(w * utilities + c + (kappa - 1) * advantage, axis=-1, keepdims=True)

        return mix

    def _rescaler(self, agents: int) -> Mlp:
        return Mlp((self.settings.width, agents))

    def _head(self, outputs: int) -> Mlp:
        return Mlp((*[self.settings.width] * (self.settings.layers - 1), outputs))
