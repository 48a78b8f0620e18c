"""DAVE's auto-encoder, which rebuilds familiar states and joint actions better than novel ones."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from jaxlsvq.ops.choice import joint_one_hot, value_of
from jaxlsvq.ops.layers import Mlp, finish, shared_part
from jaxlsvq.settings.algo import NoveltySettings
from jaxlsvq.types import EnvSpec, Tree


class AutoEncoder:
    def __init__(self, settings: NoveltySettings, spec: EnvSpec) -> None:
        self.spec, self.size = spec, spec.state_size + spec.agents * spec.actions
        self.network = Mlp((settings.width, settings.code_width, settings.width, self.size))

    def init(self, key: Array) -> Tree:
        return self.network.init(key, jnp.zeros(self.size))

    def scorer(
        self, weights: Tree, state: Float[Array, "*batch S"]
    ) -> Callable[[Int[Array, "J *batch N"]], Float[Array, "J *batch"]]:
        """Equation 6: L_recon = MSE(s, s') + Σ_i CE(u_i, u_i'), for J joint actions in each state."""
        shared = shared_part(weights, state)

        def error(actions: Array) -> Array:
            outputs = finish(weights, shared, joint_one_hot(actions, self.spec.actions))
            rebuilt, logits = jnp.split(outputs, [self.spec.state_size], axis=-1)
            surprise = -value_of(jax.nn.log_softmax(logits.reshape(*actions.shape, -1)), actions)
            return jnp.mean((rebuilt - state) ** 2, axis=-1) + surprise.sum(axis=-1)

        return error
