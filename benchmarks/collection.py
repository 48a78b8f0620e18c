"""Steps/s of rollouts through the host adapter, against the bare simulator in as many processes."""

import subprocess
import sys
import time
from contextlib import ExitStack, closing
from statistics import median

import numpy as np

from benchmarks.common import parser, record_row
from jaxlsvq.runs.compose import compose_settings
from jaxlsvq.runs.program import Program
from jaxlsvq.settings.fields import MAX_STEPS

TASKS = {"hopper": "env=mamujoco", "football": "env=grf"}
# The agent's network runs and replay is written, as in training, but play is uniform and nothing is learnt.
COLLECTING = "algo=qmix epsilon.end=1 replay.sequences=100_000 replay.warmup=100_000"


def bare(name: str, python: str, processes: int, copies: int, seconds: float) -> float:
    arguments = [python, "-m", "benchmarks.bare", name, str(copies // processes), str(seconds)]
    with ExitStack() as stack:
        started = [
            stack.enter_context(subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            for _ in range(processes)
        ]
        lines = [(each.stdin, each.stdout) for each in started if each.stdin and each.stdout]
        for _, output in lines:
            output.readline()
        for orders, _ in lines:
            orders.write(b"\n")
            orders.flush()
        return sum(float(output.readline()) for _, output in lines)


def measure(name: str, settings: list[str], seconds: float, repeats: int) -> dict[str, object]:
    program = Program(compose_settings([*f"{TASKS[name]} {COLLECTING}".split(), *settings]))
    pool, copies = program.env.pool, program.settings.rollout.envs  # type: ignore[attr-defined]
    ours, theirs = [], []
    with closing(program.env):
        state = program.chunk(program.init(), MAX_STEPS, 1)
        for _ in range(repeats):
            before, began = np.sum(state.env_steps).item(), time.monotonic()
            while time.monotonic() - began < seconds:
                state = program.chunk(state, MAX_STEPS, 1)
                steps = np.asarray(state.env_steps).item()
            ours.append((steps - before) / (time.monotonic() - began))
            theirs.append(bare(name, pool.python, pool.count, copies, seconds))
        if np.any(state.weights.updates) or pool.gave_up:
            sys.exit("The run did more than collect, or its simulator failed.")
    sizes = {"processes": pool.count, "copies": copies}
    return sizes | {"adapter": ours, "bare": theirs, "ratio": median(ours) / median(theirs)}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("task", choices=TASKS)
    arguments.add_argument("settings", nargs="*", help="such as env.python=PATH or rollout.envs=128")
    arguments.add_argument("--seconds", type=float, default=10)
    arguments.add_argument("--repeats", type=int, default=3)
    options = arguments.parse_args()
    row = measure(options.task, options.settings, options.seconds, options.repeats)
    record_row("collection", f"{options.task} {row['copies']}", row)


if __name__ == "__main__":
    main()
