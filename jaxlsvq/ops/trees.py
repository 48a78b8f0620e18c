"""Small operations on pytrees."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool

from jaxlsvq.types import Tree


def select(condition: Bool[Array, "*leading"], chosen: Tree, otherwise: Tree) -> Tree:
    """`where` on every leaf, with the condition matched to the leaves' leading axes."""

    def pick(left: Array, right: Array) -> Array:
        return jnp.where(jnp.expand_dims(condition, range(condition.ndim, jnp.ndim(left))), left, right)

    return jax.tree.map(pick, chosen, otherwise)


def merge_leading(tree: Tree) -> Tree:
    """Every leaf with its first two axes joined."""
    return jax.tree.map(lambda leaf: lax.collapse(leaf, 0, 2), tree)


def split_leading(tree: Tree, first: int) -> Tree:
    """The inverse of `merge_leading`, given the size of the first axis."""
    return jax.tree.map(lambda leaf: leaf.reshape(first, -1, *leaf.shape[1:]), tree)


def add(left: Tree, right: Tree) -> Tree:
    return jax.tree.map(jnp.add, left, right)


def sum_over(term: Callable[..., Tree], *rows: Array) -> Tree:
    """The sum of `term` over the rows' first axis. A CPU adds one row at a time, which stays in its cache."""

    def in_turn() -> Tree:
        start = zeros(jax.eval_shape(term, *(each[0] for each in rows)))
        return lax.scan(lambda total, row: (add(total, term(*row)), None), start, rows)[0]

    def at_once() -> Tree:
        return jax.tree.map(lambda terms: terms.sum(axis=0), jax.vmap(term)(*rows))

    return lax.platform_dependent(cpu=in_turn, default=at_once)


def size_in_bytes(tree: Tree) -> int:
    """The bytes that the arrays, or the shapes that stand for them, take."""
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def count(tree: Tree) -> int:
    """The numbers in the arrays, or in the shapes that stand for them."""
    return sum(leaf.size for leaf in jax.tree.leaves(tree))


def zeros(tree: Tree) -> Tree:
    """Zeros in the shape of the arrays, or of the shapes that stand for them."""
    return jax.tree.map(lambda leaf: jnp.zeros(leaf.shape, leaf.dtype), tree)


def each_member(function: Callable[..., Tree], *arguments: Tree, in_turn: bool = False) -> Tree:
    """`vmap` over the first axis, or a loop. A lone member needs neither, so it compiles and runs faster."""
    if len(jax.tree.leaves(arguments)[0]) > 1:
        return lax.map(lambda own: function(*own), arguments) if in_turn else jax.vmap(function)(*arguments)
    result = function(*jax.tree.map(lambda leaf: lax.squeeze(leaf, [0]), arguments))
    return jax.tree.map(lambda leaf: lax.expand_dims(leaf, [0]), result)
