"""QTRAN-base (Son et al., 2019), with PyMARL's networks."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from jaxlsvq.learners.protocol import Lesson
from jaxlsvq.learners.regression import returns_from, td_loss
from jaxlsvq.learners.td import TdLearner
from jaxlsvq.ops.choice import greedy
from jaxlsvq.ops.layers import Mlp, forward
from jaxlsvq.settings.algo import QtranSettings
from jaxlsvq.types import Batch, EnvSpec, Loss, Params, View


class QtranLearner(TdLearner):
    """An unrestricted joint value J is learnt by TD. Σq + V meets it at the greedy action, and bounds it."""

    companions = ("encoder", "joint", "state_value")

    def __init__(self, algo: QtranSettings, spec: EnvSpec) -> None:
        super().__init__(algo, spec)
        self.encoded_size = algo.width + spec.actions + algo.unit_width
        self.encoder = Mlp((self.encoded_size, self.encoded_size))
        self.value_network = Mlp((algo.joint_width, algo.joint_width, 1))
        self.scratch_size = 6 * spec.agents * self.encoded_size + 8 * algo.joint_width

    def init(self, key: Array, view: View) -> Params:
        keys, state_size = jax.random.split(key, 4), view.state.shape[-1]
        return super().init(keys[0], view) | {
            "encoder": self.encoder.init(keys[1], jnp.zeros(self.encoded_size)),
            "joint": self.value_network.init(keys[2], jnp.zeros(state_size + self.encoded_size)),
            "state_value": self.value_network.init(keys[3], view.state),
        }

    def joint(
        self, params: Params, hidden: Float[Array, "T B N H"], view: View, action: Int[Array, "T B N"]
    ) -> Float[Array, "T B 1"]:
        """J = MLP([s, Σ_i MLP([h_i, u_i])])."""
        inputs = jnp.concatenate([hidden, self.agent.described(params, action, view.obs)], axis=-1)
        encoded = forward(self.encoder, params["encoder"], inputs).sum(axis=-2)
        return forward(self.value_network, params["joint"], jnp.concatenate([view.state, encoded], axis=-1))

    def joint_values(self, params: Params, batch: Batch[View]) -> dict[str, Float[Array, "T B"]]:
        joint = self.joint(
            params, self.agent.remember(params, batch, batch.carry)[:-1], batch.before, batch.action
        )
        baseline = forward(self.value_network, params["state_value"], batch.before.state)
        return {
            "Q_tot + V": super().joint_values(params, batch)["Q_tot"] + baseline[..., 0],
            "J": joint[..., 0],
        }

    def value_loss(self, params: Params, lesson: Lesson) -> Loss:
        """L_td, L_opt and L_nopt, the last two with their weights."""
        target, batch, weights = lesson.target, lesson.batch, lesson.hyper.own
        hidden = self.agent.remember(params, batch, batch.carry)
        values = self.agent.values(params, hidden, batch.seen.obs)
        best = greedy(values, batch.seen.legal)
        next_value = self.joint(
            target, self.agent.remember(target, batch, batch.carry)[1:], batch.after, best[1:]
        )
        at_taken = self.joint(params, hidden[:-1], batch.before, batch.action)
        at_best = self.joint(params, hidden[:-1], batch.before, best[:-1])
        baseline = forward(self.value_network, params["state_value"], batch.before.state)

        def gap(action: Array, joint: Array) -> Array:
            summed = self.mixer.score(params["mixer"], values[:-1], batch.before, action)
            return summed + baseline - lax.stop_gradient(joint)

        terms = {
            "optimal": weights["optimal_weight"] * jnp.mean(gap(best[:-1], at_best) ** 2, axis=-1),
            "bound": weights["bound_weight"]
            * jnp.mean(gap(batch.action, at_taken).clip(max=0) ** 2, axis=-1),
        }
        return td_loss(at_taken, returns_from(next_value, lesson), lesson) | Loss(terms, {})
