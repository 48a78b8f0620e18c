"""The unrestricted mixer of weighted QMIX."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from jaxlsvq.mixers.mixer import Mix, Mixer
from jaxlsvq.ops.layers import Mlp, finish, forward, shared_part
from jaxlsvq.types import Tree, View


class Dense(Mixer):
    """Q_tot = MLP([s, q]) + V(s)."""

    def __init__(self, width: int) -> None:
        self.joint, self.state_value = Mlp((width, width, width, 1)), Mlp((width, 1))

    def init(self, key: Array, view: View) -> Tree:
        joint_key, state_key = jax.random.split(key)
        inputs = jnp.concatenate([view.state, jnp.zeros(view.alive.shape)], axis=-1)
        return {
            "joint": self.joint.init(joint_key, inputs),
            "state": self.state_value.init(state_key, view.state),
        }

    def prepare(self, weights: Tree, values: Float[Array, "*batch N A"], view: View) -> Mix:
        shared = shared_part(weights["joint"], view.state)
        baseline = forward(self.state_value, weights["state"], view.state)
        return lambda utilities, _: finish(weights["joint"], shared, utilities) + baseline
