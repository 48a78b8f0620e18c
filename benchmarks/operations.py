"""Where an iteration of training spends its time, by compiled operation."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import jax

from benchmarks.common import parser, record_row
from jaxlsvq.runs.compose import compose_settings
from jaxlsvq.runs.program import Program
from jaxlsvq.settings.fields import MAX_STEPS

WARM_UP, SHOWN = 8, 12


def measure(settings: list[str]) -> dict[str, Any]:
    program = Program(compose_settings(settings))
    state = jax.block_until_ready(program.chunk(program.init(), MAX_STEPS, WARM_UP))
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            jax.block_until_ready(program.chunk(state, MAX_STEPS, 1))
        trace = jax.profiler.ProfileData.from_file(str(next(Path(folder).rglob("*.xplane.pb"))))
    planes = [plane for plane in trace.planes if plane.name.startswith("/device:")] or trace.planes
    nanoseconds, calls = Counter[str](), Counter[str]()
    for event in (event for plane in planes for line in plane.lines for event in line.events):
        # A loop's time is that of the operations within it.
        if "hlo_op" in dict(event.stats) and not event.name.startswith(("while", "cond", "call")):
            nanoseconds[event.name] += event.duration_ns
            calls[event.name] += 1
    top = [
        f"{spent / 1e6:.2f} ms, {calls[name]} x {name[:60]}" for name, spent in nanoseconds.most_common(SHOWN)
    ]
    return {"operations": calls.total(), "busy_ms": nanoseconds.total() / 1e6, "top": top}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("settings", nargs="+", help="such as env.map=2s3z num_seeds=8")
    settings = arguments.parse_args().settings
    record_row("operations", " ".join(settings), measure(settings))


if __name__ == "__main__":
    main()
