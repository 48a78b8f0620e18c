"""Several processes that train one run through `jax.distributed`. Each takes an equal share of the members.

All of them run the same host loop on the same numbers. The first alone writes. With one process, nothing
here has any effect.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jaxtyping import Float

from jaxlsvq.errors import UserError
from jaxlsvq.types import Tree


def join(coordinator: str | None, count: int | None, index: int | None) -> None:
    """Wait for the other processes. JAX finds whatever is None on Slurm, Open MPI and TPU pods."""
    if coordinator and not coordinator.rpartition(":")[2].isdecimal():
        raise UserError(f"--coordinator {coordinator} should be HOST:PORT.")
    # That service would swallow a SIGTERM that came before the host loop listens.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(coordinator, count, index)
    except (ValueError, RuntimeError) as error:
        raise UserError(
            f"--distributed could not start: {error} Outside Slurm, Open MPI and TPU pods, "
            "give every process --coordinator HOST:PORT --processes N --process K."
        ) from error


@contextmanager
def first_speaks() -> Iterator[None]:
    """The others would only print the same again."""
    if leading():
        yield
        return
    with Path(os.devnull).open("w") as sink, redirect_stdout(sink), redirect_stderr(sink):
        yield


def count() -> int:
    # Asking JAX would start its backend, and a lone process has yet to choose its devices.
    return jax.process_count() if jax.distributed.is_initialized() else 1


def leading() -> bool:
    return count() == 1 or jax.process_index() == 0


def from_each(numbers: Sequence[float]) -> Float[np.ndarray, "processes numbers"]:
    """Every process's numbers, to float32's precision."""
    mine = np.array([numbers], np.float32)
    return mine if count() == 1 else multihost_utils.process_allgather(mine, tiled=True)


def gathered(tree: Tree) -> Tree:
    """Arrays of all members, on this host. Every process must ask."""

    def whole(leaf: Any) -> Any:
        elsewhere = isinstance(leaf, jax.Array) and not leaf.is_fully_addressable
        return multihost_utils.process_allgather(leaf, tiled=True) if elsewhere else leaf

    return jax.device_get(jax.tree.map(whole, tree))


@contextmanager
def together() -> Iterator[None]:
    """If this fails in one process it fails in all, or the others would wait for ever."""
    try:
        yield
    except Exception:
        from_each([True])
        raise
    for failed in np.flatnonzero(from_each([False])):
        raise UserError(f"process {failed} has stopped, and says why.")
