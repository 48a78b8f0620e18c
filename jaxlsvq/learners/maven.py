"""MAVEN (Mahajan et al., 2019): QMIX with a latent that commits the team to one way of exploring."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from jaxlsvq.agents.torso import gates, gru
from jaxlsvq.learners.protocol import Decision, Lesson, Situation, Stage
from jaxlsvq.learners.regression import td_loss
from jaxlsvq.learners.td import TdLearner, choose
from jaxlsvq.ops.choice import value_of
from jaxlsvq.ops.layers import Mlp, forward
from jaxlsvq.ops.sampling import draw, entropy, policy
from jaxlsvq.ops.trees import select
from jaxlsvq.settings.algo import LatentHeadSettings, MavenSettings
from jaxlsvq.types import Batch, EnvSpec, Loss, Params, Ratio, View


class Commitment(NamedTuple):
    """`opening` is the state that the latent was drawn at, and `summary` what the discriminator has read."""

    hidden: Float[Array, "B N H"]
    latent: Int[Array, "B"]
    opening: Float[Array, "B S"]
    summary: Float[Array, "B width"]


class Record(NamedTuple):
    """The latent at a row, and whether the step from there reaches the time limit."""

    latent: Int[Array, "B"]
    last: Bool[Array, "B"]


class Gru(nn.Module):
    @nn.compact
    def __call__(self, hidden: Float[Array, "B H"], inputs: Float[Array, "B inputs"]) -> Float[Array, "B H"]:
        return gru(hidden, gates("gru_input", inputs, hidden.shape[-1]))


class MavenLearner(TdLearner):
    """Its two losses on whole episodes go on from the carry, so a sequence may begin anywhere in one."""

    companions = ("discriminator",)

    def __init__(self, algo: MavenSettings, spec: EnvSpec) -> None:
        super().__init__(algo, spec)
        assert isinstance(algo.head, LatentHeadSettings)
        self.settings, self.spec, self.latents = algo, spec, algo.head.latents
        self.behaviour_size = spec.agents * spec.actions + spec.state_size
        self.latent_policy = Mlp((algo.policy_width, self.latents))
        self.reader, self.guesser = Gru(), Mlp((algo.discriminator_width, self.latents))
        self.noise_size += 1
        self.acts_on_state = algo.test_latent == "likeliest"
        self.scratch_size = 3 * self.behaviour_size + 8 * algo.discriminator_width + 2 * algo.policy_width
        self.stages += (Stage(self.latent_loss, {"latent_policy": ("latent_policy",)}),)

    def init(self, key: Array, view: View) -> Params:
        keys, summary = jax.random.split(key, 4), jnp.zeros(self.settings.discriminator_width)
        discriminator = {
            "reader": self.reader.init(keys[0], summary, jnp.zeros(self.behaviour_size)),
            "guesser": self.guesser.init(keys[1], summary),
        }
        own = {"discriminator": discriminator, "latent_policy": self.latent_policy.init(keys[2], view.state)}
        return super().init(keys[3], self._with_latent(view, jnp.zeros(len(view.state), int))) | own

    def initial_carry(self, count: int) -> Commitment:
        opening = jnp.zeros((count, self.spec.state_size))
        summary = jnp.zeros((count, self.settings.discriminator_width))
        return Commitment(super().initial_carry(count), jnp.zeros(count, jnp.int32), opening, summary)

    def act(self, params: Params, carry: Commitment, now: Situation) -> Decision:
        drawn = self._new_latent(params, now), now.view.state
        latent, opening = select(now.first, drawn, (carry.latent, carry.opening))
        hidden = self.agent.step(params, carry.hidden, *now.inputs)
        values = self.agent.values(params, hidden, now.view.obs, latent)
        summary = self._read(params, carry.summary, _behaviour(values, now.view), now.first)
        record = Record(latent, last=now.clock + 1 >= self.spec.max_steps)
        return Decision(choose(values, now), Commitment(hidden, latent, opening, summary), record)

    def values(self, params: Params, batch: Batch[View]) -> Float[Array, "T+1 B N A"]:
        hidden = self.agent.remember(params, batch, batch.carry.hidden)
        return self.agent.values(params, hidden, batch.seen.obs, batch.extras.latent)

    def joint_values(self, params: Params, batch: Batch[View]) -> dict[str, Float[Array, "T B"]]:
        return super().joint_values(params, self._for_mixer(batch))

    def value_loss(self, params: Params, lesson: Lesson) -> Loss:
        """QMIX's loss with [s, z] for a state, and the error of a guess at z from the team's behaviour."""
        batch, mixed = lesson.batch, lesson._replace(batch=self._for_mixer(lesson.batch))
        values = self.values(params, batch)
        guess = self._guesses(params, _behaviour(values[:-1], batch.before), batch)
        error = -lesson.hyper.own["information_weight"] * value_of(guess, batch.extras.latent[:-1])
        td = td_loss(self.taken(params, values, mixed.batch), self.returns(values, mixed), lesson)
        return td | Loss({"information": lesson.term(error[..., None], _endings(batch)[..., None])}, {})

    def latent_loss(self, params: Params, lesson: Lesson) -> Loss:
        """(η - return)·log p(z | s₀) for each episode, as a sum over its steps."""
        batch, hyper, first = lesson.batch, lesson.hyper, lesson.batch.first[:-1]
        states = jnp.concatenate([batch.carry.opening[None], batch.before.state])
        at_each = nn.log_softmax(forward(self.latent_policy, params["latent_policy"], states))
        opened_at = lax.cummax(first * jnp.arange(1, len(states))[:, None])
        log_chances = jnp.take_along_axis(at_each, opened_at[..., None], axis=0)
        weight = hyper.own["entropy_weight"] * first - hyper.reward_scale * batch.reward
        steps, episodes = lesson.pool((batch.valid.sum(), _endings(batch).sum()))
        term = weight * value_of(log_chances, batch.extras.latent[:-1]) * steps / jnp.maximum(episodes, 1)
        return Loss(
            {"latent_policy": term},
            {"maven/latent_entropy": Ratio.mean(entropy(log_chances), first & batch.valid)},
        )

    def _new_latent(self, params: Params, now: Situation) -> Int[Array, "B"]:
        logits = forward(self.latent_policy, params["latent_policy"], now.view.state)
        if now.epsilon is None and self.settings.test_latent == "likeliest":
            return logits.argmax(axis=-1)
        return draw(logits, jnp.ones(logits.shape, bool), now.noise[:, -1], float(now.epsilon is None))

    def _read(self, params: Params, summary: Array, behaviour: Array, first: Array) -> Array:
        kept = jnp.where(first[:, None], 0, summary)
        return forward(self.reader, params["discriminator"]["reader"], kept, behaviour)

    def _guesses(
        self, params: Params, behaviour: Float[Array, "T B inputs"], batch: Batch[View]
    ) -> Float[Array, "T B Z"]:
        """The discriminator's log-chances of each latent, given the episode up to each step."""

        def read(summary: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
            return (self._read(params, summary, *row),) * 2

        _, summaries = lax.scan(read, batch.carry.summary, (behaviour, batch.first[:-1]))
        return nn.log_softmax(forward(self.guesser, params["discriminator"]["guesser"], summaries))

    def _for_mixer(self, batch: Batch[View]) -> Batch[View]:
        return batch._replace(seen=self._with_latent(batch.seen, batch.extras.latent))

    def _with_latent(self, view: View, latent: Int[Array, "*batch"]) -> View:
        return view._replace(
            state=jnp.concatenate([view.state, jax.nn.one_hot(latent, self.latents)], axis=-1)
        )


def _behaviour(values: Float[Array, "*batch N A"], view: View) -> Float[Array, "*batch inputs"]:
    """What the discriminator reads: every agent's Boltzmann policy, and the state."""
    chances = policy(values, view.legal).reshape(*view.state.shape[:-1], -1)
    return jnp.concatenate([chances, view.state], axis=-1)


def _endings(batch: Batch[View]) -> Bool[Array, "T B"]:
    return batch.valid & ((batch.discount == 0) | batch.extras.last[:-1])
