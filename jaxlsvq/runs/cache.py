"""Compiled programs kept on disk, so that a repeated or resumed run starts sooner."""

from contextlib import suppress

import jax
from platformdirs import user_cache_path

MOST_BYTES = 10**9


def keep_compiled_programs() -> None:
    """Call this before anything is compiled. A cache that the user chose, or turned off, stays so."""
    if (
        jax.config.values["jax_compilation_cache_dir"]
        or not jax.config.values["jax_enable_compilation_cache"]
    ):
        return
    folder = user_cache_path("jaxlsvq")
    with suppress(OSError):  # A job on a cluster may have no home to write to.
        folder.mkdir(0o700, parents=True, exist_ok=True)  # What is in it will be run.
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_compilation_cache_max_size", MOST_BYTES)
