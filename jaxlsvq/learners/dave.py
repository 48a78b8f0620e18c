"""DAVE (Xu et al., 2023): an ego policy searches the joint values of an alter ego that need not obey IGM."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from jaxlsvq.agents.agent import Agent
from jaxlsvq.learners.critic import Carries, Critic
from jaxlsvq.learners.novelty import AutoEncoder
from jaxlsvq.learners.protocol import ACTING, Decision, Learner, Lesson, Situation, Stage
from jaxlsvq.learners.regression import returns_from, td_loss
from jaxlsvq.mixers import make_mixer
from jaxlsvq.ops.choice import greedy, value_of
from jaxlsvq.ops.sampling import AT_ONCE, Sample, draw, entropy, log_policy, policy, thresholds
from jaxlsvq.settings.algo import DaveSettings
from jaxlsvq.types import Batch, EnvSpec, Loss, Params, Ratio, View

EGO, ANTI_EGO = 0, 1
"""Which of a sequence's random words seeds each sample. Both stages see one ego sample, as in algorithm 1."""


class DaveLearner(Learner):
    """The stages are lines 13, 17 and 18 of algorithm 1. With no novelty there is no auto-encoder."""

    lesson_noise_size = 2

    def __init__(self, algo: DaveSettings, spec: EnvSpec) -> None:
        self.samples, self.noise_size = algo.samples, spec.agents
        self.ego, self.alter = Agent(algo, spec), Critic(algo, spec, make_mixer(algo.mixer))
        self.head = self.ego.head
        self.stages = (
            Stage(self.value_loss, {"value": ("critic",)}),
            Stage(self.ego_loss, {"ego": ACTING}),
        )
        self.auto_encoder = AutoEncoder(algo.novelty, spec) if algo.novelty.start else None
        per_draw = spec.agents * spec.actions + 2 * (getattr(algo.mixer, "width", None) or 0)
        if self.auto_encoder:
            self.stages += (Stage(self.auto_encoder_loss, {"auto_encoder": ("auto_encoder",)}),)
            per_draw += 2 * (self.auto_encoder.size + algo.novelty.width)
        self.scratch_size = min(algo.samples, AT_ONCE) * per_draw

    def init(self, key: Array, view: View) -> Params:
        keys = jax.random.split(key, 3)
        params = self.ego.init(keys[0], view) | self.alter.init(keys[1], view)
        return params | ({"auto_encoder": self.auto_encoder.init(keys[2])} if self.auto_encoder else {})

    def initial_carry(self, count: int) -> Carries:
        return self.alter.initial_carry(count)

    def act(self, params: Params, carry: Carries, now: Situation) -> Decision:
        """A draw from the ego policy, with a share ε of uniform choices; its mode in evaluation."""
        hidden, legal = self.ego.step(params, carry.actor, *now.inputs), now.view.legal
        logits = self.ego.values(params, hidden, now.view.obs)
        if now.epsilon is None:
            return Decision(greedy(logits, legal), carry._replace(actor=hidden))
        action = draw(logits, legal, now.noise, now.epsilon)
        return Decision(action, Carries(hidden, self.alter.step(params, carry, now)))

    def logits(self, params: Params, batch: Batch[View]) -> Float[Array, "T+1 B N A"]:
        return self.ego.unroll(params, batch, batch.carry.actor)

    def joint_values(self, params: Params, batch: Batch[View]) -> dict[str, Float[Array, "T B"]]:
        return {"Q_tot": self.alter.taken(params, batch).mean(axis=-1)}

    def sample(self, logits: Float[Array, "T+1 B N A"], lesson: Lesson, word: int, rows: slice) -> Sample:
        """M joint actions at each of the rows, from the softmax of `logits` over legal actions."""
        legal = lesson.batch.seen.legal[rows]
        starts = thresholds(policy(lax.stop_gradient(logits[rows]), legal), legal)
        return Sample(starts, lesson.words(word, legal.shape[2])[rows], self.samples)

    def value_loss(self, params: Params, lesson: Lesson) -> Loss:
        """Equation 5: the target is the mean of the target Q_tot over the ego's sample at the next row."""
        target, batch = lesson.target, lesson.batch
        sample = self.sample(self.logits(lax.stop_gradient(params), batch), lesson, EGO, slice(1, None))
        score = self.alter.scorer(target, batch, slice(1, None))
        next_value = sample.mean(score, wanted=batch.discount.any())
        return td_loss(self.alter.taken(params, batch), returns_from(next_value, lesson), lesson)

    def ego_loss(self, params: Params, lesson: Lesson) -> Loss:
        """Equation 9: -log π(u*) - λ·log π(û*), for the best draw u* and the most novel anti-ego draw û*."""
        batch, frozen = lesson.batch, lax.stop_gradient(params)
        logits = self.logits(params, batch)
        log_chances = log_policy(logits[:-1], batch.before.legal)
        score = self.alter.scorer(frozen, batch, slice(-1))
        best = self.sample(logits, lesson, EGO, slice(-1)).best(lambda actions: score(actions).mean(axis=-1))
        terms = {"ego": -value_of(log_chances, best).sum(axis=-1)}
        stats = {
            "dave/entropy": Ratio.mean(entropy(log_chances), batch.valid[..., None] & batch.before.alive)
        }
        if self.auto_encoder:
            weight = novelty_weight(lesson)
            novel = self.sample(-logits, lesson, ANTI_EGO, slice(-1)).best(
                self.auto_encoder.scorer(frozen["auto_encoder"], batch.before.state), wanted=weight > 0
            )
            terms["novelty"] = -weight * value_of(log_chances, novel).sum(axis=-1)
            stats["dave/lambda"] = Ratio(weight, jnp.ones(()))
        return Loss(terms, stats)

    def auto_encoder_loss(self, params: Params, lesson: Lesson) -> Loss:
        """Equation 6, on what the team really did."""
        assert self.auto_encoder
        error = self.auto_encoder.scorer(params["auto_encoder"], lesson.batch.before.state)
        return Loss({"auto_encoder": error(lesson.batch.action[None])[0]}, {})


def novelty_weight(lesson: Lesson) -> Float[Array, ""]:
    """λ, which falls in a line to 0."""
    own = lesson.hyper.own
    return own["novelty.start"] * jnp.maximum(1 - lesson.env_steps / own["novelty.steps"], 0)
