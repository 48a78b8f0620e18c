"""Weighted QMIX (Rashid et al., 2020): OW-QMIX and CW-QMIX."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from jaxlsvq.learners.critic import Carries, Critic
from jaxlsvq.learners.protocol import Decision, Lesson, Situation
from jaxlsvq.learners.regression import returns_from, td_loss
from jaxlsvq.learners.td import TdLearner
from jaxlsvq.mixers import Dense
from jaxlsvq.ops.choice import greedy
from jaxlsvq.settings.algo import WeightedSettings
from jaxlsvq.types import Batch, EnvSpec, Loss, Params, View


class WeightedLearner(TdLearner):
    """An unrestricted critic gives the targets. QMIX fits them most closely at the better joint actions."""

    companions = ("critic",)

    def __init__(self, algo: WeightedSettings, spec: EnvSpec) -> None:
        super().__init__(algo, spec)
        self.critic = Critic(algo, spec, Dense(algo.critic_width))
        self.optimistic = algo.weighting == "optimistic"
        self.scratch_size = 8 * algo.critic_width

    def init(self, key: Array, view: View) -> Params:
        own_key, critic_key = jax.random.split(key)
        return super().init(own_key, view) | self.critic.init(critic_key, view)

    def initial_carry(self, count: int) -> Carries:
        return self.critic.initial_carry(count)

    def act(self, params: Params, carry: Carries, now: Situation) -> Decision:
        decision = super().act(params, carry.actor, now)
        return decision._replace(carry=Carries(decision.carry, self.critic.step(params, carry, now)))

    def values(self, params: Params, batch: Batch[View]) -> Float[Array, "T+1 B N A"]:
        return self.agent.unroll(params, batch, batch.carry.actor)

    def joint_values(self, params: Params, batch: Batch[View]) -> dict[str, Float[Array, "T B"]]:
        return super().joint_values(params, batch) | {"Q*": self.critic.taken(params, batch)[..., 0]}

    def value_loss(self, params: Params, lesson: Lesson) -> Loss:
        """ω·(Q_tot - y)² + (Q* - y)², where y bootstraps from the target Q* at QMIX's greedy actions."""
        target, batch = lesson.target, lesson.batch
        values = self.values(params, batch)
        best = greedy(values, batch.seen.legal)
        at_best = self.critic.scorer(target, batch, slice(None))(best[None])[0]
        taken, returns = self.taken(params, values, batch), returns_from(at_best[1:], lesson)
        if self.optimistic:
            matters = taken < returns
        else:
            matters = jnp.all(batch.action == best[:-1], axis=-1, keepdims=True) | (returns > at_best[:-1])
        weight = jnp.where(matters, 1, lesson.hyper.own["alpha"])
        critic_error = (self.critic.taken(params, batch) - returns)[..., 0]
        return td_loss(taken, returns, lesson, weight) | Loss({"critic_td": critic_error**2}, {})
