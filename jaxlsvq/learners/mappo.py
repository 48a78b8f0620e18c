"""MAPPO (Yu et al., 2022): PPO with a critic that sees the state."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax
from jaxtyping import Float

from jaxlsvq.agents.agent import Agent
from jaxlsvq.agents.head import LinearHead
from jaxlsvq.learners.critic import Carries
from jaxlsvq.learners.policies import make_policy
from jaxlsvq.learners.protocol import ACTING, Decision, Learner, Lesson, Situation, Stage
from jaxlsvq.learners.regression import returns_from
from jaxlsvq.ops.layers import Mlp, forward, orthogonalised
from jaxlsvq.settings.algo import MappoSettings
from jaxlsvq.types import Batch, EnvSpec, Loss, Params, Ratio, Tree, View

HUBER_DELTA = 10
SCALE_MEMORY = 0.99999
"""The share of the returns' running moments that each update keeps."""

LEAST_VARIANCE = 0.01


class Record(NamedTuple):
    """What the networks gave as the team acted. `value` is the critic's `output` in the returns' scale.

    `carry`, the state on entering the row, is kept only if sequences are replayed in chunks.
    """

    log_chance: Float[Array, "B N"]
    output: Float[Array, "B V"]
    value: Float[Array, "B V"]
    carry: Carries | None


class MappoLearner(Learner):
    """The critic is recurrent, with a value for each agent, or else dense, with one for the team."""

    def __init__(self, algo: MappoSettings, spec: EnvSpec) -> None:
        self.settings, self.actor, self.policy = algo, Agent(algo, spec), make_policy(spec)
        self.head, self.noise_size = self.actor.head, self.policy.noise_size
        flat = algo.model_copy(update={"unit_width": 0})  # The critic's input is no observation.
        self.agent_critic = Agent(flat, spec, LinearHead(1)) if algo.critic == "agent" else None
        self.team_critic = Mlp((algo.width, algo.width, 1))
        self.scratch_size = spec.agents * (spec.state_size + spec.obs_size) if self.agent_critic else 0
        self.stages = (Stage(self.loss, {"actor": (*ACTING, "policy"), "value": ("critic",)}),)

    def init(self, key: Array, view: View) -> Params:
        keys = jax.random.split(key, 3)
        critic: Tree
        if self.agent_critic:
            critic = self.agent_critic.init(keys[0], _for_critic(view))
        else:
            critic = self.team_critic.init(keys[0], view.state)
        params = {**self.actor.init(keys[1], view), "critic": critic}
        if self.settings.orthogonal:
            params = orthogonalised(keys[2], params)
        head = jax.tree.map(lambda leaf: self.settings.head_gain * leaf, params["head"])
        return params | {"head": head, "policy": self.policy.weights(), "moments": jnp.zeros(3)}

    def initial_carry(self, count: int) -> Carries:
        blank = self.actor.initial_carry(count)
        return Carries(blank, blank if self.agent_critic else None)

    def act(self, params: Params, carry: Carries, now: Situation) -> Decision:
        view, hidden = now.view, self.actor.step(params, carry.actor, *now.inputs)
        outputs = self.actor.values(params, hidden, view.obs)
        action = self.policy.explore(outputs, now, self.policy.deviation(params))
        if now.epsilon is None:
            return Decision(action, carry._replace(actor=hidden))
        if critic := self.agent_critic:
            judged = critic.step(params["critic"], carry.critic, _for_critic(view).obs, *now.inputs[1:])
            output = critic.values(params["critic"], judged, view.obs)[..., 0]
        else:
            judged, output = carry.critic, forward(self.team_critic, params["critic"], view.state)
        mean, deviation = _scale(params["moments"])
        log_chance = self.policy.log_chance(params, outputs, view.legal, action)
        record = Record(log_chance, output, mean + deviation * output, carry if self.settings.chunk else None)
        return Decision(action, Carries(hidden, judged), record)

    def joint_values(self, params: Params, batch: Batch[View]) -> dict[str, Float[Array, "T B"]]:
        mean, deviation = _scale(params["moments"])
        return {"V": mean + deviation * self._outputs(params, _transitions(batch))[1].mean(axis=-1)}

    def loss(self, params: Params, lesson: Lesson) -> Loss:
        """The clipped surrogate and entropy of living agents, and a clipped Huber loss on scaled returns."""
        batch, own, view = lesson.batch, lesson.hyper.own, lesson.batch.before
        old, valid = jax.tree.map(lambda leaf: leaf[:-1], batch.extras), batch.valid[..., None]
        outputs, output = self._replayed(params, batch, old.carry)
        returns = returns_from(batch.extras.value[1:], lesson)

        advantage, living = jnp.broadcast_to(returns - old.value, view.alive.shape), valid & view.alive
        advantage -= lesson.mean(advantage, living)
        advantage /= jnp.sqrt(lesson.mean(advantage**2, living)) + 1e-5
        log_chance = self.policy.log_chance(params, outputs, view.legal, batch.action)
        ratio = jnp.exp(jnp.where(living, log_chance - old.log_chance, 0))
        clipped = ratio.clip(1 - own["ratio_clip"], 1 + own["ratio_clip"])
        entropy = self.policy.entropy(params, outputs, view.legal)

        seen = lesson.mean(jnp.stack([returns**power for power in range(3)], axis=-1), valid)
        moments = SCALE_MEMORY * lax.stop_gradient(params["moments"]) + seen
        mean, deviation = _scale(moments)
        held = old.output + (output - old.output).clip(-own["value_clip"], own["value_clip"])
        errors = (
            optax.huber_loss(each, (returns - mean) / deviation, delta=HUBER_DELTA) for each in (output, held)
        )

        terms = {
            "policy": lesson.term(-jnp.minimum(ratio * advantage, clipped * advantage), living),
            "entropy": lesson.term(-own["entropy_weight"] * entropy, living),
            "value": jnp.maximum(*errors).mean(axis=-1),
        }
        stats = {
            "train/value": Ratio.mean(old.value.mean(axis=-1) / lesson.hyper.reward_scale, batch.valid),
            "mappo/entropy": Ratio.mean(entropy, living),
            "mappo/clipped": Ratio.mean(jnp.float32(clipped != ratio), living),
        }
        return Loss(terms, stats, {"moments": moments})

    def _replayed(self, params: Params, batch: Batch[View], carries: Carries | None) -> tuple[Array, Array]:
        """`_outputs` at the batch's transitions. Each chunk starts from the state that it had in acting."""
        rows, chunk = _transitions(batch), self.settings.chunk
        if chunk is None:
            return self._outputs(params, rows)
        length, count = batch.valid.shape

        def cut(leaf: Array) -> Array:
            return lax.collapse(leaf.reshape(-1, chunk, *leaf.shape[1:]).swapaxes(0, 1), 1, 3)

        def joined(leaf: Array) -> Array:
            return lax.collapse(
                leaf.reshape(chunk, length // chunk, count, *leaf.shape[2:]).swapaxes(0, 1), 0, 2
            )

        starts = jax.tree.map(lambda leaf: lax.collapse(leaf[::chunk], 0, 2), carries)
        chunks = jax.tree.map(cut, rows._replace(carry=None))._replace(carry=starts)
        return jax.tree.map(joined, self._outputs(params, chunks))

    def _outputs(self, params: Params, rows: Batch[View]) -> tuple[Array, Array]:
        """The actor's outputs [T, B, N, A] and the critic's [T, B, V]."""
        outputs = self.actor.unroll(params, rows, rows.carry.actor)
        if not self.agent_critic:
            return outputs, forward(self.team_critic, params["critic"], rows.seen.state)
        judged = rows._replace(seen=_for_critic(rows.seen))
        return outputs, self.agent_critic.unroll(params["critic"], judged, rows.carry.critic)[..., 0]


def _transitions(batch: Batch[View]) -> Batch[View]:
    """The batch without its last row, whose value was recorded in acting."""
    return batch._replace(
        seen=batch.before, first=batch.first[:-1], last_action=batch.last_action[:-1], extras=None
    )


def _for_critic(view: View) -> View:
    """Each agent's critic observes the state, and what the agent does."""
    state = jnp.broadcast_to(view.state[..., None, :], (*view.alive.shape, view.state.shape[-1]))
    return view._replace(obs=jnp.concatenate([state, view.obs], axis=-1))


def _scale(moments: Tree) -> tuple[Array, Array]:
    """The returns' mean and deviation, from decayed sums of their powers 0, 1 and 2."""
    _, mean, square = moments / jnp.maximum(moments[0], 1)
    return mean, jnp.sqrt(jnp.maximum(square - mean**2, LEAST_VARIANCE))
