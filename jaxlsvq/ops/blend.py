"""K dense layers, of which each row takes one or a mixture."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int

WORTH_SORTING = 100
"""The outputs of all K layers together from which sorting the rows costs less than it spares."""

SMALLEST_BLOCK = 4


def blend(
    hidden: Float[Array, "*batch H"],
    layers: Float[Array, "K H+1 outputs"],
    shares: Float[Array, "*batch K"] | Int[Array, "*batch"],
) -> Float[Array, "*batch outputs"]:
    """The layers, with biases as their last rows, weighted by each row's shares or chosen by an index."""
    count, _, outputs = layers.shape
    rows = hidden.reshape(-1, hidden.shape[-1])
    block = len(rows) // (2 * count)
    if not jnp.issubdtype(shares.dtype, jnp.integer):
        result = _side_by_side(rows, layers, shares.reshape(-1, count))
    elif count * outputs >= WORTH_SORTING and block >= SMALLEST_BLOCK:
        result = _in_blocks(rows, layers, shares.reshape(-1), block)
    else:
        result = _side_by_side(rows, layers, shares.reshape(-1))
    return result.reshape(*hidden.shape[:-1], outputs)


def _side_by_side(rows: Array, layers: Array, shares: Array) -> Array:
    """All K layers for every row, then masked and folded by a product: far faster than a gather or a sum."""
    count, _, outputs = layers.shape
    kernels, biases = layers[:, :-1].swapaxes(0, 1).reshape(rows.shape[-1], -1), layers[:, -1]
    by_layer = rows @ kernels + biases.reshape(-1)
    layer, output = np.divmod(np.arange(biases.size), outputs)
    if shares.ndim == 1:
        weighted = jnp.where(shares[:, None] == layer, by_layer, 0)
    else:
        spread = np.eye(count, dtype=np.float32)[:, layer]
        weighted = by_layer * jnp.matmul(shares, spread, precision="highest")
    return jnp.matmul(weighted, np.eye(outputs, dtype=np.float32)[output], precision="highest")


def _in_blocks(rows: Array, layers: Array, index: Array, block: int) -> Array:
    """The rows sorted into blocks that share a layer, so that the arithmetic does not grow with K."""
    count, _, outputs = layers.shape
    blocks = len(rows) // block + count  # Each layer may leave one block part empty.
    chosen = jax.nn.one_hot(index, count, dtype=jnp.int32)
    seen = jnp.cumsum(chosen, axis=0)
    filled = -(-seen[-1] // block)
    ends = jnp.cumsum(filled)
    place = jnp.sum(chosen * ((ends - filled) * block + seen - 1), axis=1)
    owner = jnp.sum(jnp.arange(blocks)[:, None] >= ends[:-1], axis=1)
    # A gather's gradient would be summed in no fixed order on a GPU.
    own = jnp.tensordot(jax.nn.one_hot(owner, count), layers, axes=1, precision="highest")
    source = jnp.full(blocks * block, len(rows)).at[place].set(jnp.arange(len(rows)), unique_indices=True)
    result = _moved(rows, source, place).reshape(blocks, block, -1) @ own[:, :-1] + own[:, -1:]
    return _moved(result.reshape(-1, outputs), place, source)


@jax.custom_vjp
def _moved(rows: Array, source: Array, inverse: Array) -> Array:
    """`rows[source]`, with zeros past the end. The gradient is gathered too: a scatter is slower."""
    return rows.at[source].get(mode="fill", fill_value=0)


_moved.defvjp(
    lambda rows, source, inverse: (_moved(rows, source, inverse), (inverse, source)),
    lambda back, gradient: (_moved(gradient, *back), None, None),
)
