"""Checkpoints: named host arrays, written by orbax, which open on any number of devices."""

import functools
import logging
import os
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxlsvq.errors import UserError
from jaxlsvq.runs import hosts
from jaxlsvq.types import Tree

KEPT = 2
CHECKSUM = "crc32"
_PARTIAL = "partial"

Arrays = dict[str, np.ndarray]


class DamagedError(Exception):
    """A checkpoint cannot be read back as it was written."""


class Checkpoints:
    """A folder of checkpoints, each named by its steps and made of items that can be read separately."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def steps(self) -> list[int]:
        """The finished checkpoints, oldest first."""
        return sorted(int(entry.name) for entry in self.path.glob("*") if entry.name.isdecimal())

    def save(self, step: int, items: Mapping[str, Tree]) -> None:
        """A checkpoint takes its name only when complete, and older ones go only after that."""
        named = {name: _to_arrays(tree) for name, tree in items.items()}
        with hosts.together():
            if hosts.leading():
                self._write(step, named)

    def _write(self, step: int, items: Mapping[str, Arrays]) -> None:
        partial = self.path / _PARTIAL
        shutil.rmtree(partial, ignore_errors=True)
        try:
            for name, arrays in items.items():
                _checkpointer().save(partial / name, {**arrays, CHECKSUM: _checksum(arrays)})
            partial.rename(self.path / str(step))
        except (OSError, ValueError) as error:  # TensorStore reports the system's errors as ValueError.
            shutil.rmtree(partial, ignore_errors=True)
            raise UserError(
                f"a checkpoint could not be written to {self.path}: {_cause(error)}. "
                f"{self.fallback()} Make room, then run the same command again."
            ) from error
        for old in self.steps()[:-KEPT]:
            # Renaming first means that a kill leaves no half-deleted checkpoint.
            shutil.rmtree((self.path / str(old)).rename(partial))

    def fallback(self) -> str:
        """A sentence for the user on where the run can go on from."""
        steps = self.steps()
        return (
            f"The last good checkpoint, at {steps[-1]:,} steps, is kept."
            if steps
            else "There is no earlier checkpoint."
        )

    def restore(
        self, like: Mapping[str, Tree], warn: Callable[[str], None]
    ) -> tuple[int, dict[str, Tree]] | None:
        """The newest sound checkpoint's step and the items named in `like`; None if there never was one.

        An item that is like None comes as it is stored, which `save` takes too.
        """
        steps = self.steps()
        for step in reversed(steps):
            try:
                return step, {
                    name: _from_arrays(_read(self.path / str(step) / name), tree)
                    for name, tree in like.items()
                }
            except DamagedError as error:
                warn(
                    f"the checkpoint at {step:,} steps is damaged ({error}). Falling back to the one before."
                )
        if steps:
            raise UserError(
                f"every checkpoint in {self.path} is damaged. To start again, choose another run_dir."
            )
        return None

    def set_aside_after(self, step: int) -> None:
        """Free the names of damaged checkpoints, which the resumed run will reach again."""
        for later in self.steps():
            if later > step:
                aside = self.path / f"{later}.damaged"
                shutil.rmtree(aside, ignore_errors=True)
                (self.path / str(later)).rename(aside)


@functools.cache
def _checkpointer() -> Any:
    import orbax.checkpoint as ocp  # Slow to import, and not needed until the first save.

    # Failures reach the user through our own messages, and orbax would add tracebacks.
    for name in ("absl", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    report = sys.unraisablehook

    def skip_stragglers(event: Any) -> None:
        """After one array fails, the others finish into the event loop that orbax has closed."""
        if str(event.exc_value) != "Event loop is closed":
            report(event)

    sys.unraisablehook = skip_stragglers
    # Each process reads, and the first writes, without waiting for the others.
    alone = ocp.options.MultiprocessingOptions(jax.process_index(), {jax.process_index()})
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


def _read(path: Path) -> Arrays:
    try:
        arrays = dict(_checkpointer().restore(path))
        sound = np.array_equal(arrays.pop(CHECKSUM), _checksum(arrays))
    except MemoryError, PermissionError:
        raise
    except Exception as error:  # Damage shows as almost any error, depending on which file it hit.
        raise DamagedError(_cause(error)) from error
    if not sound:
        raise DamagedError("its checksum is wrong")
    return arrays


def _checksum(arrays: Arrays) -> np.ndarray:
    """Orbax checks its own index, but not the arrays' bytes."""
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(
            np.ascontiguousarray(arrays[name]).view(np.uint8).data, zlib.crc32(name.encode(), checksum)
        )
    return np.array([checksum], np.uint32)


def _name(path: jax.tree_util.KeyPath) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".").replace("/", "-")


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _to_arrays(tree: Tree) -> Arrays:
    """A user's environment may hold typed keys, which NumPy cannot, and empty arrays, which orbax refuses."""
    return {
        _name(path): np.asarray(hosts.gathered(jax.random.key_data(leaf) if _is_key(leaf) else leaf))
        for path, leaf in jax.tree.leaves_with_path(tree)
        if leaf.size
    }


def _from_arrays(arrays: Arrays, like: Tree) -> Tree:
    def rebuild(path: jax.tree_util.KeyPath, wanted: Any) -> Any:
        found: Any = arrays.get(_name(path)) if wanted.size else np.zeros(wanted.shape, wanted.dtype)
        if found is not None and _is_key(wanted):
            found = jax.random.wrap_key_data(found)
        if found is None or (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
            stored = "nothing" if found is None else f"{found.dtype}{list(found.shape)}"
            raise UserError(
                f"the checkpoint does not fit this environment and algorithm: "
                f"for {_name(path)} it has {stored}, and they need {wanted.dtype}{list(wanted.shape)}."
            )
        return found

    return arrays if like is None else jax.tree.map_with_path(rebuild, like)


def _cause(error: BaseException) -> str:
    """The system's own words if they are there, without TensorStore's pages of context."""
    if code := re.search(r"os_error_code='(\d+)'", str(error)):
        return os.strerror(int(code[1]))
    return re.split(r" in OCDBT| at local|\n| \[", str(error))[0] or type(error).__name__
