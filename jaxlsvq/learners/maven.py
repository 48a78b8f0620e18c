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
from jaxlsvq.settings.algo import LatentHeadSettings, MavenSettings
from jaxlsvq.types import Batch, EnvSpec, Loss, Params, Ratio, View


class Commitment(NamedTuple):
    hidden: Float[Array, "B N H"]
    latent: Int[Array, "B"]


class Gru(nn.Module):
    @nn.compact
    def __call__(self, hidden: Float[Array, "B H"], inputs: Float[Array, "B inputs"]) -> Float[Array, "B H"]:
        return gru(hidden, gates("gru_input", inputs, hidden.shape[-1]))


class MavenLearner(TdLearner):
    """Its batches are whole episodes, and their `extras` are the latents."""

    companions = ("discriminator",)

    def __init__(self, algo: MavenSettings, spec: EnvSpec) -> None:
        super().__init__(algo, spec)
        assert isinstance(algo.head, LatentHeadSettings)
        self.settings, self.latents = algo, algo.head.latents
        self.behaviour_size = spec.agents * spec.actions + spec.state_size
        self.latent_policy = Mlp((algo.policy_width, self.latents))
        self.reader, self.guesser = Gru(), Mlp((algo.discriminator_width, self.latents))
        self.noise_size += 1
        self.scratch_size = 3 * self.behaviour_size + 8 * algo.discriminator_width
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
        return Commitment(super().initial_carry(count), jnp.zeros(count, jnp.int32))

    def act(self, params: Params, carry: Commitment, now: Situation) -> Decision:
        latent = jnp.where(now.first, self._new_latent(params, now), carry.latent)
        hidden = self.agent.step(params, carry.hidden, *now.inputs)
        values = self.head.values(params, hidden, jax.nn.one_hot(latent, self.latents))
        return Decision(choose(values, now), Commitment(hidden, latent), latent)

    def values(self, params: Params, batch: Batch[View]) -> Float[Array, "T+1 B N A"]:
        hidden = self.agent.remember(params, batch._replace(carry=batch.carry.hidden))
        return self.head.values(params, hidden, jax.nn.one_hot(batch.extras[0], self.latents))

    def joint_values(self, params: Params, batch: Batch[View]) -> dict[str, Float[Array, "T B"]]:
        return super().joint_values(params, self._for_mixer(batch))

    def value_loss(self, params: Params, lesson: Lesson) -> Loss:
        """QMIX's loss with [s, z] for a state, and the error of a guess at z from the team's behaviour."""
        batch, mixed = lesson.batch, lesson._replace(batch=self._for_mixer(lesson.batch))
        values = self.values(params, batch)
        chances = policy(values[:-1], batch.before.legal).reshape(*batch.valid.shape, -1)
        guess = self._guess(params, jnp.concatenate([chances, batch.before.state], axis=-1), batch.valid)
        information = -lesson.hyper.own["information_weight"] * value_of(guess, batch.extras[0])
        td = td_loss(self.taken(params, values, mixed.batch), self.returns(values, mixed), lesson)
        return td | Loss({"information": information}, {})

    def latent_loss(self, params: Params, lesson: Lesson) -> Loss:
        """(η - return)·log p(z | s₀), for each episode."""
        batch, hyper = lesson.batch, lesson.hyper
        earned = hyper.reward_scale * jnp.sum(jnp.where(batch.valid, batch.reward, 0), axis=0)
        log_chances = nn.log_softmax(
            forward(self.latent_policy, params["latent_policy"], batch.seen.state[0])
        )
        return Loss(
            {
                "latent_policy": (hyper.own["entropy_weight"] - earned)
                * value_of(log_chances, batch.extras[0])
            },
            {"maven/latent_entropy": Ratio.mean(entropy(log_chances), batch.valid[0])},
        )

    def _new_latent(self, params: Params, now: Situation) -> Int[Array, "B"]:
        logits = forward(self.latent_policy, params["latent_policy"], now.view.state)
        if now.epsilon is None and self.settings.test_latent == "likeliest":
            return logits.argmax(axis=-1)
        return draw(logits, jnp.ones(logits.shape, bool), now.noise[:, -1], float(now.epsilon is None))

    def _guess(
        self, params: Params, behaviour: Float[Array, "T B inputs"], valid: Bool[Array, "T B"]
    ) -> Float[Array, "B Z"]:
        """The discriminator's log-chances of each latent, once it has read the whole episode."""
        weights = params["discriminator"]

        def read(summary: Array, row: tuple[Array, Array]) -> tuple[Array, None]:
            onward = forward(self.reader, weights["reader"], summary, row[0])
            return jnp.where(row[1][:, None], onward, summary), None

        blank = jnp.zeros((valid.shape[1], self.settings.discriminator_width))
        summary, _ = lax.scan(read, blank, (behaviour, valid))
        return nn.log_softmax(forward(self.guesser, weights["guesser"], summary))

    def _for_mixer(self, batch: Batch[View]) -> Batch[View]:
        return batch._replace(seen=self._with_latent(batch.seen, batch.extras[0]))

    def _with_latent(self, view: View, latent: Int[Array, "B"]) -> View:
        marks = jnp.broadcast_to(jax.nn.one_hot(latent, self.latents), (*view.state.shape[:-1], self.latents))
        return view._replace(state=jnp.concatenate([view.state, marks], axis=-1))
