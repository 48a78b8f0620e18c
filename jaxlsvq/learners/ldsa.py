"""LDSA (Yang et al., 2022): a recurrent selector picks a subtask, whose code generates the agent's head."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from jaxlsvq.agents.agent import Agent
from jaxlsvq.agents.head import Head, LinearHead
from jaxlsvq.learners.protocol import ONLINE, TARGET, Decision, Lesson, Situation
from jaxlsvq.learners.regression import td_loss
from jaxlsvq.learners.td import TdLearner, choose
from jaxlsvq.ops.blend import blend
from jaxlsvq.ops.layers import Mlp, forward
from jaxlsvq.ops.sampling import draw, relaxed_draw
from jaxlsvq.settings.algo import LdsaSettings
from jaxlsvq.types import Batch, EnvSpec, Loss, Params, View


class Assignment(NamedTuple):
    hidden: Float[Array, "B N H"]
    selector: Float[Array, "B N H"]
    subtask: Int[Array, "B N"]


class CodedHead(Head):
    """Head k is one dense layer's output for sg(g_k), where g_k = tanh(MLP(one-hot k))."""

    def __init__(self, algo: LdsaSettings, spec: EnvSpec) -> None:
        self.subtasks = algo.subtasks
        self.encoder, self.generator = Mlp((algo.code_width,) * 2), Mlp(((algo.width + 1) * spec.actions,))

    def init(self, key: Array, hidden: Float[Array, "B N H"], view: View) -> Params:
        code_key, head_key = jax.random.split(key)
        params = {"codes": self.encoder.init(code_key, jnp.eye(self.subtasks))}
        return params | {"head": self.generator.init(head_key, self.codes(params))}

    def codes(self, params: Params) -> Float[Array, "K D"]:
        return jnp.tanh(forward(self.encoder, params["codes"], jnp.eye(self.subtasks)))

    def values(
        self,
        params: Params,
        hidden: Float[Array, "*batch N H"],
        context: Float[Array, "*batch N K"] | Int[Array, "*batch N"],
    ) -> Float[Array, "*batch N A"]:
        heads = forward(self.generator, params["head"], lax.stop_gradient(self.codes(params)))
        return blend(hidden, heads.reshape(self.subtasks, hidden.shape[-1] + 1, -1), context)


class LdsaLearner(TdLearner):
    """Subtasks are drawn afresh in every pass. The TD error trains the selector through the draw."""

    head: CodedHead
    companions = ("codes", "selector")
    lesson_noise_size = 2

    def __init__(self, algo: LdsaSettings, spec: EnvSpec) -> None:
        super().__init__(algo, spec, CodedHead(algo, spec))
        self.selector = Agent(algo, spec, LinearHead(algo.code_width))
        self.noise_size += spec.agents

    def init(self, key: Array, view: View) -> Params:
        own_key, selector_key = jax.random.split(key)
        return super().init(own_key, view) | {"selector": self.selector.init(selector_key, view)}

    def initial_carry(self, count: int) -> Assignment:
        blank = self.agent.initial_carry(count)
        return Assignment(blank, blank, jnp.zeros(blank.shape[:-1], jnp.int32))

    def act(self, params: Params, carry: Assignment, now: Situation) -> Decision:
        selecting = self.selector.step(params["selector"], carry.selector, *now.inputs)
        logits = self._logits(params, selecting)
        if now.epsilon is None:
            subtask = logits.argmax(axis=-1)
        else:
            subtask = draw(logits, jnp.ones(logits.shape, bool), now.noise[:, -logits.shape[1] :])
        hidden = self.agent.step(params, carry.hidden, *now.inputs)
        action = choose(self.agent.values(params, hidden, now.view.obs, subtask), now)
        return Decision(action, Assignment(hidden, selecting, subtask))

    def encoding(self, params: Params, carry: Assignment, view: View) -> Float[Array, "B N D"]:
        return carry.selector

    def subtask(self, params: Params, carry: Assignment, view: View) -> Int[Array, "B N"]:
        return carry.subtask

    def values(self, params: Params, batch: Batch[View]) -> Float[Array, "T+1 B N A"]:
        """With the likeliest subtasks, as in evaluation."""
        return self._values(params, batch, self._replayed_logits(params, batch).argmax(axis=-1))

    def target_values(self, lesson: Lesson) -> Float[Array, "T+1 B N A"]:
        drawn = _drawn(self._replayed_logits(lesson.target, lesson.batch), lesson, TARGET)
        return self._values(lesson.target, lesson.batch, drawn.argmax(axis=-1))

    def value_loss(self, params: Params, lesson: Lesson) -> Loss:
        """QMIX's loss, less the spread of the codes, plus the cross-entropy of successive choices."""
        batch, own = lesson.batch, lesson.hyper.own
        logits, codes = self._replayed_logits(params, batch), self.head.codes(params)
        values = self._values(params, batch, _drawn(logits, lesson, ONLINE))
        pairs = max(len(codes) * (len(codes) - 1), 1)
        spread = jnp.sum((codes[:, None] - lax.stop_gradient(codes)) ** 2) / pairs
        change = -jnp.sum(lax.stop_gradient(nn.softmax(logits[:-1])) * nn.log_softmax(logits[1:]), axis=-1)
        terms = {
            "spread": jnp.full(batch.valid.shape, -own["spread_weight"] * spread),
            "smoothness": own["smoothness_weight"] * change.mean(axis=-1),
        }
        return td_loss(self.taken(params, values, batch), self.returns(values, lesson), lesson) | Loss(
            terms, {}
        )

    def _values(self, params: Params, batch: Batch[View], subtasks: Array) -> Array:
        hidden = self.agent.remember(params, batch, batch.carry.hidden)
        return self.agent.values(params, hidden, batch.seen.obs, subtasks)

    def _replayed_logits(self, params: Params, batch: Batch[View]) -> Array:
        selecting = self.selector.remember(params["selector"], batch, batch.carry.selector)
        return self._logits(params, selecting)

    def _logits(self, params: Params, selecting: Array) -> Array:
        return self.selector.head.values(params["selector"], selecting, selecting) @ self.head.codes(params).T


def _drawn(logits: Array, lesson: Lesson, stream: int) -> Array:
    return relaxed_draw(logits, jnp.ones(logits.shape, bool), lesson.words(stream, *logits.shape[2:]))
