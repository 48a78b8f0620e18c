"""ROMA (Wang et al., 2020): each agent samples a role from its inputs, and the role generates its head."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.stats import norm
from jaxtyping import Bool, Float, Int

from jaxlsvq.agents.head import RolesHead
from jaxlsvq.learners.protocol import ONLINE, TARGET, Decision, Lesson, Situation
from jaxlsvq.learners.regression import td_loss
from jaxlsvq.learners.td import TdLearner, choose
from jaxlsvq.ops.choice import as_numbers, normal
from jaxlsvq.ops.layers import Mlp, fan_in_uniform, forward, product
from jaxlsvq.settings.algo import RomaSettings
from jaxlsvq.types import Action, Batch, EnvSpec, Loss, Params, View

LEAST_VARIANCE = 0.002
LOG_CHANCE_SHIFT = 13.9
LOSS_CAP = 2000
MOMENTUM = 0.1

Moments = Float[Array, "2 width"]
"""The mean and the variance of each feature."""

Normaliser = Callable[[str, Array], Moments]
"""From a block's name and its features to the moments that normalise them."""


class Block(nn.Module):
    """A dense layer, batch normalisation, a leaky ReLU and, if there are `outputs`, another dense layer."""

    width: int
    outputs: int

    @nn.compact
    def __call__(self, inputs: list[Array], moments_of: Callable[[Array], Moments]) -> Array:
        """The input comes in parts, which broadcast and are never joined. A bias would be normalised away."""
        ends = np.cumsum([part.shape[-1] for part in inputs])
        kernel = self.param("kernel", fan_in_uniform(int(ends[-1])), (ends[-1], self.width))
        rows = sum(map(product, inputs, jnp.split(kernel, ends[:-1]), strict=True), jnp.zeros(()))
        mean, variance = moments_of(rows)
        scale = self.param("scale", nn.initializers.ones, (self.width,)) * lax.rsqrt(variance + 1e-5)
        rows = nn.leaky_relu(
            (rows - mean) * scale + self.param("shift", nn.initializers.zeros, (self.width,))
        )
        return Mlp((self.outputs,), name="last")(rows) if self.outputs else rows


class Gaussian(NamedTuple):
    mean: Float[Array, "*batch N D"]
    deviation: Float[Array, "*batch N D"]


class Casting(NamedTuple):
    """`role` is the mean of the agent's distribution over roles."""

    hidden: Float[Array, "B N H"]
    role: Float[Array, "B N D"]


class RomaLearner(TdLearner):
    """Blocks are normalised by the batch's moments in learning, and by their running means in acting."""

    companions = ("blocks",)
    lesson_noise_size = 2

    def __init__(self, algo: RomaSettings, spec: EnvSpec) -> None:
        width, size = algo.block_width, algo.role_size
        # A head that is linear in the role's features is a blend of one for each, and one for the bias.
        super().__init__(algo, spec, RolesHead(width + 1, spec.actions, fan_in=width))
        self.settings, self.spec = algo, spec
        outputs = {"prior": 2 * size, "posterior": 2 * size, "features": 0, "dissimilarity": 1}
        self.blocks = {name: Block(width, count) for name, count in outputs.items()}
        self.noise_size += spec.agents * size
        self.scratch_size = spec.agents * width * (6 * spec.agents + 3 * spec.actions)

    @property
    def subtasks(self) -> int:
        return 2**self.settings.role_size

    def encoding(self, params: Params, carry: Casting, view: View) -> Float[Array, "B N D"]:
        return carry.role

    def subtask(self, params: Params, carry: Casting, view: View) -> Int[Array, "B N"]:
        """Roles are continuous. This numbers the orthant about the team's usual role."""
        return (carry.role > params["moments"]["role"]) @ 2 ** jnp.arange(self.settings.role_size)

    def init(self, key: Array, view: View) -> Params:
        keys, width, size = jax.random.split(key, 5), self.settings.block_width, self.settings.role_size
        inputs = sum(part.shape[-1] for part in self._inputs(view.obs, jnp.zeros(view.legal.shape)))
        sizes = inputs, inputs + self.settings.width, size, 2 * size
        standard = jnp.stack([jnp.zeros(width), jnp.ones(width)])
        blocks = {
            name: block.init(key, [jnp.zeros(size)], lambda _: standard)
            for (name, block), key, size in zip(self.blocks.items(), keys[1:], sizes, strict=True)
        }
        moments = {"prior": standard, "features": standard, "role": jnp.zeros(size)}
        return super().init(keys[0], view) | {"blocks": blocks, "moments": moments}

    def initial_carry(self, count: int) -> Casting:
        blank = self.agent.initial_carry(count)
        return Casting(blank, jnp.zeros((*blank.shape[:-1], self.settings.role_size)))

    def act(self, params: Params, carry: Casting, now: Situation) -> Decision:
        """Roles are sampled in evaluation too."""
        running, hidden = _running(params), self.agent.step(params, carry.hidden, *now.inputs)
        prior = self._gaussian(params, "prior", self._inputs(now.view.obs, now.last_action), running)
        noise = normal(now.noise[:, 2 * self.spec.agents :]).reshape(prior.mean.shape)
        values = self._values(params, hidden, now.view.obs, prior.mean + prior.deviation * noise, running)
        return Decision(choose(values, now), Casting(hidden, prior.mean))

    def values(self, params: Params, batch: Batch[View]) -> Float[Array, "T+1 B N A"]:
        """At the mean roles."""
        running, inputs = _running(params), self._inputs(batch.seen.obs, batch.last_action)
        prior = self._gaussian(params, "prior", inputs, running)
        return self._values(params, self._remember(params, batch), batch.seen.obs, prior.mean, running)

    def target_values(self, lesson: Lesson) -> Float[Array, "T+1 B N A"]:
        target, normaliser = lesson.target, _by_batch(lesson, {})
        _, role = self._sampled(target, lesson, TARGET, normaliser)
        return self._values(
            target, self._remember(target, lesson.batch), lesson.batch.seen.obs, role, normaliser
        )

    def value_loss(self, params: Params, lesson: Lesson) -> Loss:
        """QMIX's loss; L_I, which ties a role to the trajectory; and L_D, which drives roles apart."""
        batch, own, seen = lesson.batch, lesson.hyper.own, dict[str, Array]()
        normaliser, hidden = _by_batch(lesson, seen), self._remember(params, lesson.batch)
        prior, role = self._sampled(params, lesson, ONLINE, normaliser)
        values = self._values(params, hidden, batch.seen.obs, role, normaliser)

        earlier = jnp.concatenate([batch.carry.hidden[None], lax.stop_gradient(hidden[:-1])])
        history = [
            jnp.where(batch.first[..., None, None], 0, earlier),
            *self._inputs(batch.seen.obs, batch.last_action),
        ]
        posterior = self._gaussian(params, "posterior", history, normaliser)
        entropy = jnp.log(prior.deviation * (2 * jnp.pi * jnp.e) ** 0.5)
        cross_entropy = 0.5 * (prior.deviation / posterior.deviation) ** 2 - norm.logpdf(
            prior.mean, *posterior
        )
        vagueness = own["entropy_weight"] * entropy + own["divergence_weight"] * (cross_entropy - entropy)
        terms = {
            "identifiability": nn.softplus(vagueness.sum(axis=-1).mean(axis=-1).clip(max=LOSS_CAP))[:-1],
            "diversity": own["diversity_weight"] * self._sameness(params, prior, role, normaliser)[:-1],
        }

        seen["role"] = lesson.mean(prior.mean, _counted(batch)[..., None] & batch.seen.alive)
        moments = jax.tree.map(
            lambda old, new: old + MOMENTUM * (new - old),
            params["moments"],
            {name: seen[name] for name in params["moments"]},
        )
        td = td_loss(self.taken(params, values, batch), self.returns(values, lesson), lesson)
        return td | Loss(terms, {}, {"moments": moments})

    def _sameness(self, params: Params, prior: Gaussian, role: Array, normaliser: Normaliser) -> Array:
        """The mean over ordered pairs of δ - min(m + δ, 1), for likeness m and learnt dissimilarity δ."""
        own, other = role[..., :, None, :], role[..., None, :, :]
        log_chance = norm.logpdf(other, prior.mean[..., None, :], prior.deviation[..., None, :])
        likeness = _rescaled((log_chance + LOG_CHANCE_SHIFT).clip(min=-LOG_CHANCE_SHIFT).mean(axis=-1))
        unlike = _rescaled(abs(self._block(params, "dissimilarity", [own, other], normaliser)[..., 0]))
        return jnp.mean(unlike - (likeness + unlike).clip(max=1), axis=(-2, -1))

    def _sampled(
        self, params: Params, lesson: Lesson, stream: int, normaliser: Normaliser
    ) -> tuple[Gaussian, Array]:
        inputs = self._inputs(lesson.batch.seen.obs, lesson.batch.last_action)
        prior = self._gaussian(params, "prior", inputs, normaliser)
        return prior, prior.mean + prior.deviation * normal(lesson.words(stream, *prior.mean.shape[2:]))

    def _values(
        self, params: Params, hidden: Array, obs: Array, role: Array, normaliser: Normaliser
    ) -> Array:
        features = self._block(params, "features", [role], normaliser)
        return self.agent.values(
            params, hidden, obs, jnp.concatenate([features, jnp.ones_like(role[..., :1])], axis=-1)
        )

    def _gaussian(self, params: Params, name: str, inputs: list[Array], normaliser: Normaliser) -> Gaussian:
        mean, log_variance = jnp.split(self._block(params, name, inputs, normaliser), 2, axis=-1)
        return Gaussian(mean, jnp.exp(0.5 * log_variance).clip(min=LEAST_VARIANCE**0.5))

    def _block(self, params: Params, name: str, inputs: list[Array], normaliser: Normaliser) -> Array:
        return forward(self.blocks[name], params["blocks"][name], inputs, partial(normaliser, name))

    def _remember(self, params: Params, batch: Batch[View]) -> Array:
        return self.agent.remember(params, batch, batch.carry.hidden)

    def _inputs(self, obs: Array, last_action: Action) -> list[Array]:
        """[observation, last action, agent id], as PyMARL's agent has them."""
        acted = [as_numbers(last_action, self.spec.actions)] * self.settings.last_action
        return [obs, *acted, jnp.eye(self.spec.agents)]


def _running(params: Params) -> Normaliser:
    return lambda name, _: params["moments"][name]


def _by_batch(lesson: Lesson, seen: dict[str, Array]) -> Normaliser:
    """Moments over the rows that begin valid transitions. They are also noted in `seen`."""

    def moments(name: str, features: Array) -> Moments:
        counted = jnp.expand_dims(_counted(lesson.batch), range(2, features.ndim - 1))
        mean = lesson.mean(features, counted)
        seen[name] = jnp.stack([mean, lesson.mean((features - mean) ** 2, counted)])
        return seen[name]

    return moments


def _counted(batch: Batch[View]) -> Bool[Array, "T+1 B"]:
    return jnp.pad(batch.valid, ((0, 1), (0, 0)))


def _rescaled(pairs: Float[Array, "*batch N N"]) -> Float[Array, "*batch N N"]:
    least, most = pairs.min(axis=(-2, -1), keepdims=True), pairs.max(axis=(-2, -1), keepdims=True)
    return (pairs - least) / (most - least + 1e-12)
