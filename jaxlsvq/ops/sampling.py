"""Joint actions drawn from independent policies, and the mean or the best of many draws."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int, UInt32

from jaxlsvq.ops.choice import greedy, gumbel, uniform
from jaxlsvq.ops.trees import zeros

AT_ONCE = 32
"""The most draws that exist at one time, so that memory does not grow with their number."""


def scramble(words: UInt32[Array, "..."], counter: Int[Array, "..."]) -> UInt32[Array, "..."]:
    """Entry `counter` of the stream that each word seeds: a Weyl sequence through MurmurHash3's finaliser.

    It fuses with the code that uses it, so the many words of a sample are never stored.
    """
    mixed = words + (counter.astype(jnp.uint32) + 1) * np.uint32(0x9E3779B9)
    mixed = (mixed ^ (mixed >> 16)) * np.uint32(0x85EBCA6B)
    mixed = (mixed ^ (mixed >> 13)) * np.uint32(0xC2B2AE35)
    return mixed ^ (mixed >> 16)


def log_policy(logits: Float[Array, "*batch A"], legal: Bool[Array, "*batch A"]) -> Float[Array, "*batch A"]:
    """The log-softmax over legal actions. It is finite even where none is legal."""
    return jax.nn.log_softmax(jnp.where(legal, logits, -1e30))


def policy(logits: Float[Array, "*batch A"], legal: Bool[Array, "*batch A"]) -> Float[Array, "*batch A"]:
    """The softmax over legal actions."""
    return jnp.exp(log_policy(logits, legal))


def entropy(log_chances: Float[Array, "*batch A"]) -> Float[Array, "*batch"]:
    return -jnp.sum(jnp.exp(log_chances) * log_chances, axis=-1)


def relaxed_draw(
    logits: Float[Array, "*batch A"], legal: Bool[Array, "*batch A"], noise: UInt32[Array, "*batch A"]
) -> Float[Array, "*batch A"]:
    """A one-hot draw from the softmax, with the gradient of the Gumbel-softmax at temperature 1."""
    perturbed = logits + gumbel(noise)
    soft = policy(perturbed, legal)
    return jax.nn.one_hot(greedy(perturbed, legal), logits.shape[-1]) + (soft - lax.stop_gradient(soft))


def draw(
    logits: Float[Array, "*batch A"],
    legal: Bool[Array, "*batch A"],
    noise: UInt32[Array, "*batch"],
    epsilon: Float[Array, ""] | float = 0,
) -> Int[Array, "*batch"]:
    """A draw from the softmax over legal actions or, with chance `epsilon`, a uniform one."""
    chances = (1 - epsilon) * policy(logits, legal) + epsilon / legal.sum(axis=-1, keepdims=True)
    return select_by(thresholds(chances, legal), noise)


def thresholds(chances: Float[Array, "*batch A"], legal: Bool[Array, "*batch A"]) -> Float[Array, "A *batch"]:
    """Where each action's share of [0, 1) begins. No draw reaches an illegal one, whatever the rounding."""
    size = legal.shape[-1]
    before = np.triu(np.ones((size, size), np.float32), 1)
    starts = jnp.matmul(jnp.where(legal, chances, 0), before, precision="highest")
    return jnp.moveaxis(jnp.where(legal, jnp.where(starts > 0, starts, 0), jnp.inf), -1, 0)


def select_by(
    starts: Float[Array, "A *batch"], noise: UInt32[Array, "*draws_and_batch"]
) -> Int[Array, "*draws_and_batch"]:
    """The action in whose share each random word falls."""
    point = uniform(noise)
    chosen = jnp.zeros(point.shape, jnp.int32)
    # A chain of selections fuses into one vector loop, where a reduction over the actions does not.
    for action, start in enumerate(starts):
        chosen = jnp.where(point >= start, action, chosen)
    return chosen


class Sample(NamedTuple):
    """`size` joint actions for each row. Any of them can be made again from its number."""

    starts: Float[Array, "A *batch N"]
    noise: UInt32[Array, "*batch N"]
    size: int

    def actions(self, numbers: Int[Array, "*#shape"]) -> Int[Array, "*shape N"]:
        return select_by(self.starts, scramble(self.noise, numbers[..., None]))

    def mean(
        self,
        score: Callable[[Int[Array, "J *batch N"]], Float[Array, "J *batch V"]],
        wanted: Bool[Array, ""] | bool = True,
    ) -> Float[Array, "*batch V"]:
        """The draws' mean score. Unless it is `wanted`, nothing is scored and this is 0."""

        def total(index: Array | int) -> Array:
            numbers = self._numbers(index)
            return jnp.where((numbers < self.size)[..., None], score(self.actions(numbers)), 0).sum(axis=0)

        nothing = zeros(jax.eval_shape(total, 0))
        return (
            lax.fori_loop(0, self._passes * wanted, lambda index, so_far: so_far + total(index), nothing)
            / self.size
        )

    def best(
        self,
        score: Callable[[Int[Array, "J *batch N"]], Float[Array, "J *batch"]],
        wanted: Bool[Array, ""] | bool = True,
    ) -> Int[Array, "*batch N"]:
        """The draw of highest score. Unless it is `wanted`, nothing is scored and this is the first draw."""

        def improve(index: Array, leader: tuple[Array, Array]) -> tuple[Array, Array]:
            numbers = self._numbers(index)
            scores = jnp.where(numbers < self.size, score(self.actions(numbers)), -jnp.inf)
            top, number = scores.max(axis=0), numbers[0] + scores.argmax(axis=0)
            return jnp.maximum(top, leader[0]), jnp.where(top > leader[0], number, leader[1])

        rows = self.noise.shape[:-1]
        nobody = jnp.full(rows, -jnp.inf), jnp.zeros(rows, jnp.int32)
        return self.actions(lax.fori_loop(0, self._passes * wanted, improve, nobody)[1])

    @property
    def _passes(self) -> int:
        return -(-self.size // AT_ONCE)

    def _numbers(self, index: Array | int) -> Int[Array, "J *ones"]:
        """The draws of one pass. The last pass may run past the end."""
        count = -(-self.size // self._passes)
        return jnp.expand_dims(index * count + jnp.arange(count), range(1, self.noise.ndim))
