"""RODE (Wang et al., 2021): a selector gives each agent a role, a set of actions, for a few steps."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float, Int

from jaxlsvq.agents.agent import Agent
from jaxlsvq.agents.head import LinearHead, RolesHead
from jaxlsvq.learners.action_roles import ActionRoles
from jaxlsvq.learners.protocol import Decision, Lesson, Situation, Stage
from jaxlsvq.learners.td import TdLearner, choose
from jaxlsvq.ops.choice import greedy
from jaxlsvq.ops.returns import lambda_returns
from jaxlsvq.settings.algo import RodeSettings
from jaxlsvq.types import Batch, EnvSpec, Loss, Params, View

SELECTOR_HIDDEN = 128


class Duty(NamedTuple):
    hidden: Float[Array, "B N H"]
    selector: Float[Array, "B N H"]
    role: Int[Array, "B N"]


class Record(NamedTuple):
    """The roles at a row, and whether they were chosen there."""

    role: Int[Array, "B N"]
    chosen: Bool[Array, "B"]


class RodeLearner(TdLearner):
    """A prelude embeds the actions. Then roles are formed, and actions and roles are both learnt by QMIX."""

    companions = ("selector", "role_mixer")

    def __init__(self, algo: RodeSettings, spec: EnvSpec) -> None:
        self.settings, self.finder = algo, ActionRoles(algo, spec)
        super().__init__(algo, spec, RolesHead(self.finder.slots, algo.embedding_width, fan_in=algo.width))
        self.selector = Agent(algo, spec, LinearHead(algo.embedding_width, hidden=(SELECTOR_HIDDEN,)))
        self.noise_size *= 2
        self.scratch_size = spec.agents * (3 * spec.obs_size + 4 * SELECTOR_HIDDEN)
        self.stages = (Stage(self.finder.form, {}, when=self.finder.unformed), *self.stages)

    @property
    def prelude_steps(self) -> int:
        return self.settings.embedding_steps

    @property
    def prelude(self) -> tuple[Stage, ...]:
        return (Stage(self.finder.effect_loss, {"effects": ("effects",)}),)

    @property
    def subtasks(self) -> int:
        return self.finder.slots

    def encoding(self, params: Params, carry: Duty, view: View) -> Float[Array, "B N D"]:
        return carry.selector

    def subtask(self, params: Params, carry: Duty, view: View) -> Int[Array, "B N"]:
        return carry.role

    def init(self, key: Array, view: View) -> Params:
        keys = jax.random.split(key, 4)
        own = {"selector": self.selector.init(keys[0], view), "role_mixer": self._role_mixer(keys[1], view)}
        return super().init(keys[2], view) | self.finder.init(keys[3]) | own

    def initial_carry(self, count: int) -> Duty:
        blank = self.agent.initial_carry(count)
        return Duty(blank, blank, jnp.zeros(blank.shape[:-1], jnp.int32))

    def act(self, params: Params, carry: Duty, now: Situation) -> Decision:
        """A greedy action is one of the role's, if any is legal. A random one may be any."""
        selecting = self.selector.step(params["selector"], carry.selector, *now.inputs)
        worth, used = self._role_values(params, selecting)
        wanted = choose(worth, now._replace(noise=now.noise[:, self.noise_size // 2 :]), used)
        chosen = now.clock % self.settings.interval == 0
        role = jnp.where(chosen[:, None], wanted, carry.role)

        hidden = self.agent.step(params, carry.hidden, *now.inputs)
        allowed = (params["roles"]["allowed"] > 0.5)[role] & now.view.legal
        allowed |= ~allowed.any(axis=-1, keepdims=True)
        values = self._action_values(params, hidden, now.view.obs, role)
        action = choose(jnp.where(allowed, values, -jnp.inf), now)
        return Decision(action, Duty(hidden, selecting, role), Record(role, chosen))

    def values(self, params: Params, batch: Batch[View]) -> Float[Array, "T+1 B N A"]:
        hidden = self.agent.remember(params, batch, batch.carry.hidden)
        return self._action_values(params, hidden, batch.seen.obs, batch.extras.role)

    def value_loss(self, params: Params, lesson: Lesson) -> Loss:
        return super().value_loss(params, lesson) | Loss({"role_td": self._role_error(params, lesson)}, {})

    def _role_error(self, params: Params, lesson: Lesson) -> Float[Array, "T B"]:
        """The target is the plain sum of the rewards up to the next choice, and the value there."""
        batch, hyper, (role, chosen) = lesson.batch, lesson.hyper, lesson.batch.extras
        (worth, used), (target_worth, _) = (
            self._role_values(each, self.selector.remember(each["selector"], batch, batch.carry.selector))
            for each in (params, lesson.target)
        )
        view = batch.seen._replace(legal=used)
        taken = self.mixer.score(params["role_mixer"], worth, view, role)[:-1]
        value = self.mixer.score(lesson.target["role_mixer"], target_worth, view, greedy(worth, used))

        def summed(reward: Array, ending: Array) -> Array:
            discount = batch.discount * jnp.where(chosen[1:], hyper.gamma, 1)
            return lambda_returns(reward, discount, batch.valid, ending, ~chosen[1:])

        returns = summed(hyper.reward_scale * batch.reward, jax.lax.stop_gradient(value[1:]))
        # A choice is left out if the sequence, or a limit that bootstraps, ends it before the next one.
        cut_short = summed(jnp.zeros_like(batch.reward), jnp.float32(~chosen[1:, :, None])) > 0
        return lesson.term((taken - returns) ** 2, chosen[:-1, :, None] & ~cut_short)

    def _action_values(self, params: Params, hidden: Array, obs: Array, role: Array) -> Array:
        values = self.head.values(params, hidden, role) @ jax.lax.stop_gradient(params["roles"]["actions"]).T
        return self.agent.aimed(params, values, hidden, obs)

    def _role_values(self, params: Params, selecting: Array) -> tuple[Array, Array]:
        """Each slot's value, and whether it holds a role."""
        roles = jax.lax.stop_gradient(params["roles"])
        worth = self.selector.head.values(params["selector"], selecting, selecting) @ roles["vector"].T
        return worth, jnp.broadcast_to(roles["used"] > 0.5, worth.shape)

    def _role_mixer(self, key: Array, view: View) -> Params:
        return self.mixer.init(
            key, view._replace(legal=jnp.ones((*view.alive.shape, self.finder.slots), bool))
        )
