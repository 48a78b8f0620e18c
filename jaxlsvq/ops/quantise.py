"""Vector quantisation."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

KMEANS_ITERATIONS = 10


def nearest_code(points: Float[Array, "*batch D"], codes: Float[Array, "K D"]) -> Int[Array, "*batch"]:
    """LSVQ equation 1."""
    # Accelerators round products to fewer bits by default, which would blur near codes.
    overlap = jnp.matmul(points, codes.T, precision="highest")
    return jnp.argmin(jnp.sum(codes**2, axis=-1) - 2 * overlap, axis=-1)


def membership(
    points: Float[Array, "B D"], counted: Bool[Array, "B"], codes: Float[Array, "K D"]
) -> Float[Array, "B K"]:
    """Each counted point's code as a one-hot row; zeros for the other points."""
    return jax.nn.one_hot(nearest_code(points, codes), len(codes)) * counted[:, None]


def reseed(
    points: Float[Array, "B D"],
    counted: Bool[Array, "B"],
    codes: Float[Array, "K D"],
    stale: Bool[Array, "K"],
) -> Float[Array, "K D"]:
    """Move each stale code in turn to the counted point farthest from all settled codes.

    Repeated points, such as dead agents' zero observations, therefore seed one code at most.
    """

    def place(index: Array, codes: Array) -> Array:
        settled = ~stale | (jnp.arange(len(codes)) < index)
        distance = jnp.sum((points[:, None] - codes) ** 2, axis=-1)
        gap = jnp.min(jnp.where(settled, distance, jnp.inf), axis=-1)
        farthest = points[jnp.argmax(jnp.where(counted, gap, -1))]
        return codes.at[index].set(jnp.where(stale[index], farthest, codes[index]))

    return lax.fori_loop(0, len(codes), place, codes)


def kmeans(
    points: Float[Array, "B D"], counted: Bool[Array, "B"], codes: Float[Array, "K D"]
) -> Float[Array, "K D"]:
    """Lloyd's iterations from `codes`. A code that no point chooses stays where it is."""

    def refine(_: Array, codes: Array) -> Array:
        member = membership(points, counted, codes)
        size = member.sum(axis=0)[:, None]
        return jnp.where(size > 0, member.T @ points / jnp.maximum(size, 1), codes)

    return lax.fori_loop(0, KMEANS_ITERATIONS, refine, codes)
