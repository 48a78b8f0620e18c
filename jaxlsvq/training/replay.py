"""A ring of sequences for each data part.

Every sequence is stored whole, with its own final row, so no sample can span the ring's seam.
"""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Int, UInt32

from jaxlsvq.ops.choice import distinct_below
from jaxlsvq.ops.sampling import scramble
from jaxlsvq.ops.trees import merge_leading, split_leading
from jaxlsvq.types import Batch, Tree


def _swap_time(batch: Batch[Tree]) -> Batch[Tree]:
    """Between [T, B, ...] and [B, T, ...]. The carry has no time axis."""
    swapped = jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), batch._replace(carry=None))
    return swapped._replace(carry=batch.carry)


def _dimensions(ring: Batch[Tree]) -> tuple[int, int]:
    parts, slots, _ = ring.valid.shape
    return parts, slots


def empty(example: Batch[Tree], parts: int, slots: int) -> Batch[Tree]:
    """A ring, with leaves [P, slots, ...], for sequences shaped like those of `example`."""
    sequences = jax.eval_shape(_swap_time, example)
    return jax.tree.map(lambda leaf: jnp.zeros((parts, slots, *leaf.shape[1:]), leaf.dtype), sequences)


def add(
    ring: Batch[Tree], written: Int[Array, ""], batch: Batch[Tree], enabled: Bool[Array, ""]
) -> Batch[Tree]:
    """Share the batch among the parts, each of which has taken `written` sequences so far."""
    parts, slots = _dimensions(ring)
    sequences = split_leading(_swap_time(batch), parts)
    index = (written + jnp.arange(sequences.valid.shape[1])) % slots
    # An index past the end drops the write. A `where` on the ring would copy it.
    index = jnp.where(enabled, index, slots)
    return jax.tree.map(lambda stored, new: stored.at[:, index].set(new, mode="drop"), ring, sequences)


def choose(
    ring: Batch[Tree], written: Int[Array, ""], noise: UInt32[Array, "*batch P B"]
) -> Int[Array, "*batch P B"]:
    """For each part, B different slots that hold a sequence."""
    return distinct_below(jnp.minimum(written, _dimensions(ring)[1]), noise)


def in_passes(ring: Batch[Tree], noise: UInt32[Array, "updates P B"]) -> Int[Array, "updates P B"]:
    """For each part, batches that go through all the slots in one random order after another."""
    (updates, parts, size), slots = noise.shape, _dimensions(ring)[1]
    orders = jnp.argsort(scramble(noise[:: slots // size, :, :1], jnp.arange(slots)), axis=-1)
    return orders.swapaxes(0, 1).reshape(parts, -1, size).swapaxes(0, 1)[:updates]


def shortened(batch: Batch[Tree], steps: int) -> Batch[Tree]:
    """The first `steps` transitions of each sequence."""
    spare = len(batch.valid) - steps
    kept = jax.tree.map(lambda leaf: leaf[: len(leaf) - spare], batch._replace(carry=None))
    return kept._replace(carry=batch.carry)


def take(ring: Batch[Tree], index: Int[Array, "P B"]) -> Batch[Tree]:
    """The chosen sequences of all parts as one batch."""
    part = jnp.arange(len(index))[:, None]
    return _swap_time(merge_leading(jax.tree.map(lambda leaf: leaf[part, index], ring)))
