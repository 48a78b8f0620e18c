"""Actors that climb a critic's gradient: MADDPG (Lowe et al., 2017) and FACMAC (Peng et al., 2021)."""

from abc import abstractmethod

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from jaxlsvq.agents.agent import Agent
from jaxlsvq.learners.policies import make_policy
from jaxlsvq.learners.protocol import ACTING, Decision, Learner, Lesson, Situation, Stage
from jaxlsvq.learners.regression import returns_from, td_loss
from jaxlsvq.mixers import make_mixer
from jaxlsvq.ops.choice import as_numbers
from jaxlsvq.ops.layers import Mlp, by_agent, finish, later_layers, shared_part
from jaxlsvq.settings.algo import DdpgSettings
from jaxlsvq.types import Batch, EnvSpec, Loss, Params, Tree, View

Numbers = Float[Array, "T B N A"]
"""Joint actions as a critic takes them: one-hot, or continuous."""


class DdpgLearner(Learner):
    """The critic's step, then the actor's. Subclasses say what the critic is."""

    lesson_noise_size = 1

    def __init__(self, algo: DdpgSettings, spec: EnvSpec) -> None:
        self.spec, self.deviation = spec, algo.action_noise
        self.actor, self.policy = Agent(algo, spec), make_policy(spec)
        self.head, self.noise_size = self.actor.head, self.policy.noise_size
        self.network = Mlp((algo.critic_width, algo.critic_width, 1))
        self.scratch_size = 6 * spec.agents * algo.critic_width
        self.stages = (
            Stage(self.critic_loss, {"value": ("critic",)}),
            Stage(self.actor_loss, {"actor": ACTING}, lr_ratio="actor_lr_ratio"),
        )

    @abstractmethod
    def init_critic(self, key: Array, view: View) -> Tree: ...

    @abstractmethod
    def judge(self, critic: Tree, view: View, action: Numbers) -> Float[Array, "T B V"]:
        """Q of a joint action."""

    @abstractmethod
    def objective(self, critic: Tree, view: View, replayed: Numbers, own: Numbers) -> Float[Array, "T B"]:
        """What the actors raise by their `own` actions."""

    def init(self, key: Array, view: View) -> Params:
        actor_key, critic_key = jax.random.split(key)
        return {**self.actor.init(actor_key, view), "critic": self.init_critic(critic_key, view)}

    def initial_carry(self, count: int) -> Tree:
        return self.actor.initial_carry(count)

    def act(self, params: Params, carry: Tree, now: Situation) -> Decision:
        hidden = self.actor.step(params, carry, *now.inputs)
        action = self.policy.explore(self.actor.values(params, hidden, now.view.obs), now, self.deviation)
        return Decision(action.clip(-1, 1) if self.spec.continuous else action, hidden)

    def taken(self, params: Params, batch: Batch[View]) -> Float[Array, "T B V"]:
        return self.judge(params["critic"], batch.before, as_numbers(batch.action, self.spec.actions))

    def joint_values(self, params: Params, batch: Batch[View]) -> dict[str, Float[Array, "T B"]]:
        return {"Q": self.taken(params, batch).mean(axis=-1)}

    def critic_loss(self, params: Params, lesson: Lesson) -> Loss:
        """The target critic scores the target actors' best actions at the next row."""
        target, batch = lesson.target, lesson.batch
        best = self.policy.best(self.actor.unroll(target, batch, batch.carry)[1:], batch.after.legal)
        next_value = self.judge(target["critic"], batch.after, as_numbers(best, self.spec.actions))
        return td_loss(self.taken(params, batch), returns_from(next_value, lesson), lesson)

    def actor_loss(self, params: Params, lesson: Lesson) -> Loss:
        """Minus the critic's value, whose gradient is equation 8 of the LSVQ paper, and a penalty."""
        batch, view = lesson.batch, lesson.batch.before
        outputs = self.actor.unroll(params, batch, batch.carry)[:-1]
        own = self.policy.relaxed(outputs, view.legal, lesson.words(0, *outputs.shape[2:])[:-1])
        replayed = as_numbers(batch.action, self.spec.actions)
        size = jnp.mean(self.policy.size(outputs, view.legal) ** 2, axis=(-2, -1))
        terms = {
            "actor": -self.objective(lax.stop_gradient(params["critic"]), view, replayed, own),
            "action_penalty": lesson.hyper.own["action_penalty"] * size,
        }
        return Loss(terms, {})


class MaddpgLearner(DdpgLearner):
    """One critic, Q = MLP([s, u_1 … u_n]). Each agent improves on the others' replayed actions."""

    def init_critic(self, key: Array, view: View) -> Tree:
        return self.network.init(key, jnp.zeros(self.spec.state_size + self.spec.agents * self.spec.actions))

    def judge(self, critic: Tree, view: View, action: Numbers) -> Float[Array, "T B 1"]:
        return later_layers(critic, self._first_layer(critic, view, action))

    def objective(self, critic: Tree, view: View, replayed: Numbers, own: Numbers) -> Float[Array, "T B"]:
        # The first layer is linear, so each agent adds only the change that its own action makes.
        changed = self._first_layer(critic, view, replayed)[..., None, :] + by_agent(critic, own - replayed)
        return later_layers(critic, changed).mean(axis=(-2, -1))

    def _first_layer(self, critic: Tree, view: View, action: Numbers) -> Array:
        return shared_part(critic, jnp.concatenate([view.state, lax.collapse(action, -2)], axis=-1))


class FacmacLearner(DdpgLearner):
    """Q_tot = mixer(c_1 … c_n, s), with c_i = MLP([o_i, u_i]). All agents improve together."""

    def __init__(self, algo: DdpgSettings, spec: EnvSpec) -> None:
        super().__init__(algo, spec)
        self.mixer = make_mixer(algo.mixer)

    def init_critic(self, key: Array, view: View) -> Tree:
        own_key, mixer_key = jax.random.split(key)
        utility = self.network.init(own_key, jnp.zeros(self.spec.obs_size + self.spec.actions))
        return {"utility": utility, "mixer": self.mixer.init(mixer_key, view)}

    def judge(self, critic: Tree, view: View, action: Numbers) -> Float[Array, "T B V"]:
        utilities = finish(critic["utility"], shared_part(critic["utility"], view.obs), action)
        # To the mixer, each agent has just the one action.
        return self.mixer.score(critic["mixer"], utilities, view, jnp.zeros(view.alive.shape, int))

    def objective(self, critic: Tree, view: View, replayed: Numbers, own: Numbers) -> Float[Array, "T B"]:
        return self.judge(critic, view, own).mean(axis=-1)
