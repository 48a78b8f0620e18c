"""What an actor's A outputs mean: logits of discrete actions, or a point of a continuous box."""

import jax.numpy as jnp
from jax import Array
from jax.scipy.stats import norm
from jaxtyping import Bool, Float, UInt32

from jaxlsvq.learners.protocol import Situation
from jaxlsvq.ops import sampling
from jaxlsvq.ops.choice import greedy, normal, uniform, value_of
from jaxlsvq.types import Action, EnvSpec, Params

Outputs = Float[Array, "*batch N A"]
Legal = Bool[Array, "*batch N A"]


class Discrete:
    """A softmax over the legal actions."""

    def __init__(self, spec: EnvSpec) -> None:
        self.noise_size = spec.agents

    def best(self, outputs: Outputs, legal: Legal) -> Action:
        return greedy(outputs, legal)

    def explore(self, outputs: Outputs, now: Situation, deviation: Float[Array, "#A"] | float) -> Action:
        """A draw, or with chance ε a uniform action; the likeliest one in evaluation."""
        if now.epsilon is None:
            return self.best(outputs, now.view.legal)
        return sampling.draw(outputs, now.view.legal, now.noise, now.epsilon)

    def relaxed(self, outputs: Outputs, legal: Legal, noise: UInt32[Array, "*batch N A"]) -> Outputs:
        """An action as numbers, through which a critic's gradient can reach the outputs."""
        return sampling.relaxed_draw(outputs, legal, noise)

    def size(self, outputs: Outputs, legal: Legal) -> Outputs:
        """What a penalty keeps small."""
        return jnp.where(legal, outputs, 0)

    def weights(self) -> Params:
        """What a stochastic policy learns besides its outputs."""
        return {}

    def deviation(self, params: Params) -> Float[Array, "A"] | float:
        return 0

    def log_chance(
        self, params: Params, outputs: Outputs, legal: Legal, action: Action
    ) -> Float[Array, "*batch N"]:
        return value_of(sampling.log_policy(outputs, legal), action)

    def entropy(self, params: Params, outputs: Outputs, legal: Legal) -> Float[Array, "*batch N"]:
        return sampling.entropy(sampling.log_policy(outputs, legal))


class Continuous:
    """A Gaussian about the tanh of the outputs. It has the methods of `Discrete`."""

    def __init__(self, spec: EnvSpec) -> None:
        self.actions, self.noise_size = spec.actions, spec.agents * (spec.actions + 1)

    def best(self, outputs: Outputs, legal: Legal) -> Action:
        return jnp.where(legal, jnp.tanh(outputs), 0)

    def explore(self, outputs: Outputs, now: Situation, deviation: Float[Array, "#A"] | float) -> Action:
        centre = self.best(outputs, now.view.legal)
        if now.epsilon is None:
            return centre
        chance, noise = jnp.split(now.noise.reshape(*outputs.shape[:-1], -1), [1], axis=-1)
        tried = jnp.where(
            uniform(chance) < now.epsilon, 2 * uniform(noise) - 1, centre + deviation * normal(noise)
        )
        return jnp.where(now.view.legal, tried, 0)

    def relaxed(self, outputs: Outputs, legal: Legal, noise: UInt32[Array, "*batch N A"]) -> Outputs:
        return self.best(outputs, legal)

    def size(self, outputs: Outputs, legal: Legal) -> Outputs:
        return self.best(outputs, legal)

    def weights(self) -> Params:
        return {"log_deviation": jnp.zeros(self.actions)}

    def deviation(self, params: Params) -> Float[Array, "A"] | float:
        return jnp.exp(params["policy"]["log_deviation"])

    def log_chance(
        self, params: Params, outputs: Outputs, legal: Legal, action: Action
    ) -> Float[Array, "*batch N"]:
        return jnp.sum(norm.logpdf(action, jnp.tanh(outputs), self.deviation(params)), axis=-1, where=legal)

    def entropy(self, params: Params, outputs: Outputs, legal: Legal) -> Float[Array, "*batch N"]:
        return jnp.sum(
            legal * (params["policy"]["log_deviation"] + 0.5 * jnp.log(2 * jnp.pi * jnp.e)), axis=-1
        )


def make_policy(spec: EnvSpec) -> Discrete | Continuous:
    return Continuous(spec) if spec.continuous else Discrete(spec)
