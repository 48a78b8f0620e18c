"""A member's random streams. All derive from its seed, and no two share a key."""

from enum import IntEnum

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Int, UInt32


class Stream(IntEnum):
    WEIGHTS = 0
    START = 1
    TRAINING = 2
    EVALUATION = 3


def stream_key(seed: UInt32[Array, ""], stream: Stream) -> Array:
    """The key whose two words are the stream and the seed."""
    return jax.random.wrap_key_data(jnp.stack([jnp.uint32(stream), seed]), impl="threefry2x32")


def noise_for(key: Array, labels: Int[Array, "B"], shape: tuple[int, ...]) -> UInt32[Array, "B *shape"]:
    """Random words for each label. A label's words do not depend on which others are asked for."""
    return jax.vmap(lambda label: jax.random.bits(jax.random.fold_in(key, label), shape, jnp.uint32))(labels)
