import jax
import jax.numpy as jnp
import numpy as np
from helpers import assert_trees_close, words

from jaxlsvq.training import replay
from jaxlsvq.types import Batch

PARTS, PER_PART, SLOTS, STEPS = 2, 3, 7, 4


def tagged(rollout):
    """Every value is 100 x the sequence's number, plus its row."""
    number = rollout * PARTS * PER_PART + 1 + jnp.arange(PARTS * PER_PART)
    rows = 100 * number + jnp.arange(STEPS + 1)[:, None]
    return Batch(
        {"tag": rows}, rows > 0, rows[..., None], rows[:-1], rows[:-1], rows[:-1] > 0, carry=100 * number
    )


def test_samples_are_whole_written_and_not_overwritten_as_the_ring_wraps():
    ring, add = replay.empty(tagged(0), PARTS, SLOTS), jax.jit(replay.add)
    sample = jax.jit(
        jax.vmap(
            lambda ring, written, noise: replay.take(ring, replay.choose(ring, written, noise)),
            (None, None, 0),
        )
    )
    for rollout in range(9):
        ring = add(ring, rollout * PER_PART, tagged(rollout), True)
        batches = jax.device_get(sample(ring, (rollout + 1) * PER_PART, words(rollout, 100, PARTS, 2)))
        rows = batches.carry[:, None] + np.arange(STEPS + 1)[:, None]
        for stored in (batches.seen["tag"], batches.last_action[..., 0]):
            np.testing.assert_array_equal(stored, rows)
        np.testing.assert_array_equal(batches.reward, rows[:, :-1])
        written = np.stack([tagged(each).carry.reshape(PARTS, -1) for each in range(rollout + 1)], axis=1)
        assert set(batches.carry.ravel()) == set(written.reshape(PARTS, -1)[:, -SLOTS:].ravel())
        assert all(len(set(batch)) == len(batch) for batch in batches.carry)


def test_a_disabled_write_changes_nothing():
    ring = replay.add(replay.empty(tagged(0), PARTS, SLOTS), 0, tagged(0), True)
    assert_trees_close(replay.add(ring, 0, tagged(1), False), ring)
