"""Refusing, before it compiles, a run that would not fit in memory."""

import math
from pathlib import Path

import psutil

from jaxlsvq.errors import TooLargeError
from jaxlsvq.ops.trees import size_in_bytes
from jaxlsvq.runs import hosts
from jaxlsvq.runs.devices import on_cpu
from jaxlsvq.runs.program import Program
from jaxlsvq.training.rollout import noise_width

PROCESS_BYTES = 1.5e9
"""The libraries, the compiler and the compiled code."""

SAVING_COPIES = 3
"""On the host, saving holds the state, its gathered copy and orbax's buffers."""

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def bytes_by_setting(program: Program) -> dict[str, float]:
    """Estimated bytes for each unit of the settings that memory grows with, for one member."""
    settings, spec, shapes = program.settings, program.env.spec, program.shapes
    members, rows = settings.members, program.trainer.length + 1
    sequence = size_in_bytes(shapes.ring) / members / settings.capacity
    heads = max(program.learner.subtasks, 1)
    carry = size_in_bytes(shapes.ring.carry) / members / settings.capacity
    units = spec.slots.allies + spec.slots.enemies if spec.slots else 0
    floats_per_agent = 2 * spec.obs_size + 3 * heads * spec.actions + 4 * units * settings.algo.unit_width
    row = 8 * carry + 4 * (spec.agents * floats_per_agent + 4 * spec.state_size)
    noise = 8 * rows * noise_width(program.env, program.learner)
    copies = SAVING_COPIES if on_cpu(program.mesh) else 1
    unit = {
        "replay.batch": rows * (row + 4 * program.learner.scratch_size) + sequence,
        "rollout.envs": row + noise + 3 * sequence,
        "weights": (copies + 1) * size_in_bytes(shapes.weights) / members,
    }
    holder = "replay.sequences" if settings.replay.sequences else "rollout.envs"
    return unit | {holder: unit.get(holder, 0) + copies * sequence}


def available_bytes(program: Program) -> float:
    """On CPUs it is one host's, since each process holds all members as it saves."""
    return float(hosts.from_each([_available_here(program)]).min())


def _available_here(program: Program) -> float:
    if not on_cpu(program.mesh):
        return hosts.count() * sum(
            device.memory_stats()["bytes_limit"] for device in program.mesh.local_devices
        )
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.is_file() else "max"
    return (
        min(psutil.virtual_memory().available, float("inf") if limit == "max" else int(limit)) - PROCESS_BYTES
    )


def refuse_oversized(program: Program, available: float) -> None:
    """Raise an error that names settings which would fit, unless the run fits as it is."""
    settings, unit = program.settings, bytes_by_setting(program)
    asked = {
        "replay.sequences": settings.capacity,
        "replay.batch": settings.replay.batch,
        "rollout.envs": settings.rollout.envs,
        "num_seeds": settings.num_seeds,
    }

    def need(sizes: dict[str, int]) -> float:
        members = sizes["num_seeds"] * settings.members // settings.num_seeds
        return members * sum(size * sizes.get(name, 1) for name, size in unit.items())

    def halved(sizes: dict[str, int], name: str) -> dict[str, int]:
        step = 1 if name == "num_seeds" else settings.rollout.parts
        least = (
            max(sizes["replay.batch"], sizes["rollout.envs"], settings.replay.warmup)
            if name == "replay.sequences"
            else 1
        )
        smaller = sizes | {name: -(-max(sizes[name] // 2, least) // step) * step}
        if settings.replay.sequences is None:
            # Batches must still divide the rollout.
            return smaller | {"replay.batch": math.gcd(smaller["replay.batch"], smaller["rollout.envs"])}
        return smaller

    if need(asked) <= available:
        return
    free = max(available, 0)
    problem = f"this run needs about {need(asked) / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free."
    sizes = asked
    # Leave a margin, since free memory varies. Give up members only when no one size is most of the need.
    while need(sizes) > 0.8 * available:
        smaller = min((halved(sizes, name) for name in sizes if name != "num_seeds"), key=need)
        if need(smaller) > 0.8 * need(sizes) and sizes["num_seeds"] > 1:
            smaller = halved(sizes, "num_seeds")
        if need(smaller) >= need(sizes):
            raise TooLargeError(
                f"{problem} Lower algo.width, rollout.window, env.max_steps or replay.warmup."
            )
        sizes = smaller
    changes = " ".join(f"{name}={size}" for name, size in sizes.items() if size != asked[name])
    raise TooLargeError(f"{problem} It would fit with {changes}")
