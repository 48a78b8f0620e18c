"""How members and their data parts are spread over devices."""

import contextlib
import os
from typing import Any

import jax
import numpy as np
import psutil
from jax.sharding import Mesh

from jaxlsvq.errors import UserError
from jaxlsvq.training.update import PARTS

MEMBERS = "members"


def layout(members: int, parts: int, devices: int) -> tuple[int, int]:
    """How many ways to split the members, and then the parts: the most devices, and the least traffic."""
    fits = [(a, b) for a in _divisors(members) for b in _divisors(parts) if a * b <= devices]
    return max(fits, key=lambda split: (split[0] * split[1], split[0]))


def cpu_device_count(members: int, parts: int, cores: int) -> int:
    """A device for each core, or a few more if the members cannot otherwise fill the cores."""
    used = int(np.prod(layout(members, parts, cores)))
    if used < cores < members:
        return min(count for count in _divisors(members) if count > cores)
    return used


def make_mesh(members: int, parts: int) -> Mesh:
    """Call this before anything else starts JAX's backend: only then can each core become a device."""
    chosen_by_user = (
        jax.config.values["jax_num_cpu_devices"] > 0 or "host_platform_device_count" in _user_flags()
    )
    several = jax.distributed.is_initialized()
    if not chosen_by_user:
        wanted = usable_cores() if several else cpu_device_count(members, parts, usable_cores())
        # It is too late if the backend already runs, as in a notebook. The devices that exist will do.
        with contextlib.suppress(RuntimeError):
            jax.config.update("jax_num_cpu_devices", wanted)
    shares = [jax.local_devices(process) for process in range(jax.process_count())]
    if members % len(shares):
        raise UserError(
            f"{members} member(s) cannot be shared equally by {len(shares)} processes. Change num_seeds."
        )
    rows, columns = layout(members // len(shares), parts, min(map(len, shares)))
    return Mesh(np.array([own[: rows * columns] for own in shares]).reshape(-1, columns), (MEMBERS, PARTS))


def compiler_options(mesh: Mesh, runs_once: bool = False) -> dict[str, Any]:
    """XLA options for a CPU run, less any that the user has set."""
    if not on_cpu(mesh):
        return {}
    options: dict[str, Any] = {
        "xla_cpu_prefer_vector_width": 512,
        # This order uses each result while it is still in the cache.
        "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
        # Threads within a product would only get in the way of the other cores' devices.
        "xla_cpu_multi_thread_eigen": len(mesh.local_devices) < usable_cores(),
    }
    if runs_once:
        options["xla_backend_optimization_level"] = 1
    return {name: value for name, value in options.items() if name not in _user_flags()}


def on_cpu(mesh: Mesh) -> bool:
    return mesh.devices.flat[0].platform == "cpu"


def usable_cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else os.cpu_count() or 1


def _user_flags() -> str:
    return os.environ.get("XLA_FLAGS", "")


def _divisors(number: int) -> list[int]:
    return [divisor for divisor in range(1, number + 1) if number % divisor == 0]
