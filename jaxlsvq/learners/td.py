"""Q-learning through a mixer: IQL, VDN and QMIX, with any head."""

import chex
import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from jaxlsvq.agents.agent import Agent
from jaxlsvq.learners.protocol import Exploration, Stage
from jaxlsvq.mixers import make_mixer
from jaxlsvq.ops.choice import epsilon_greedy, greedy, value_of
from jaxlsvq.ops.layers import forward
from jaxlsvq.ops.returns import lambda_returns
from jaxlsvq.settings import AlgoSettings
from jaxlsvq.types import Batch, EnvSpec, Hyper, Loss, Params, Ratio, View


class TdLearner:
    """Double Q-learning on λ-returns; with λ = 0, equation 7 of the LSVQ paper."""

    def __init__(self, algo: AlgoSettings, spec: EnvSpec) -> None:
        self.agent = Agent(algo, spec)
        self.head = self.agent.head
        self.mixer = make_mixer(algo.mixer)
        self.noise_size = 2 * spec.agents
        groups = {"value": ("torso", "head", "mixer"), **{name: (name,) for name in self.head.own_groups}}
        self.stages: tuple[Stage, ...] = (Stage(self.loss, groups),)

    def init(self, key: Array, view: View) -> Params:
        agent_key, mixer_key = jax.random.split(key)
        mixer = self.mixer.init(mixer_key, jnp.zeros(view.alive.shape), view.state)
        return {**self.agent.init(agent_key, view), "mixer": mixer}

    def initial_carry(self, count: int) -> Float[Array, "B N H"]:
        return self.agent.initial_carry(count)

    def act(
        self,
        params: Params,
        carry: Float[Array, "B N H"],
        view: View,
        last_action: Int[Array, "B N"],
        first: Bool[Array, "B"],
        exploration: Exploration | None,
    ) -> tuple[Float[Array, "B N H"], Int[Array, "B N"]]:
        carry, values = self.agent.step(params, carry, view.obs, last_action, first)
        if exploration is None:
            return carry, greedy(values, view.legal)
        noise = exploration.noise.reshape(*last_action.shape, 2)
        return carry, epsilon_greedy(values, view.legal, exploration.epsilon, noise)

    def loss(self, params: Params, target: Params, batch: Batch[View], hyper: Hyper) -> Loss:
        """The squared TD error, and the head's own terms (equation 9)."""
        values = self.agent.unroll(params, batch)
        taken = forward(
            self.mixer, params["mixer"], value_of(values[:-1], batch.action), batch.seen.state[:-1]
        )
        returns = self.returns(lax.stop_gradient(params), target, lax.stop_gradient(values), batch, hyper)
        chex.assert_equal_shape([taken, returns])
        own = self.head.loss(params, batch, hyper)
        mean_value = Ratio(
            jnp.sum(batch.valid * taken.mean(axis=-1)) / hyper.reward_scale, jnp.sum(batch.valid, dtype=float)
        )
        return Loss(
            {"td": jnp.mean((taken - returns) ** 2, axis=-1), **own.terms},
            {"train/value": mean_value, **own.stats},
        )

    def returns(
        self,
        params: Params,
        target: Params,
        values: Float[Array, "T+1 B N A"],
        batch: Batch[View],
        hyper: Hyper,
    ) -> Float[Array, "T B V"]:
        """Regression targets: the online `values` choose the next actions; the target scores them."""
        target = self.head.target_params(params, target)
        best = greedy(values[1:], batch.seen.legal[1:])
        utilities = value_of(self.agent.unroll(target, batch)[1:], best)
        next_value = forward(self.mixer, target["mixer"], utilities, batch.seen.state[1:])
        reward, discount = hyper.reward_scale * batch.reward, hyper.gamma * batch.discount
        return lambda_returns(reward, discount, batch.valid, next_value, hyper.td_lambda)
