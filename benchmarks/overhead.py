"""Train as `jaxlsvq.train` does, then print the seconds spent on logging, evaluation and checkpoints.

Usage: python -m benchmarks.overhead SETTINGS
"""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any

from jaxlsvq import train
from jaxlsvq.runs.loop import Loop
from jaxlsvq.runs.program import Program

TIMED = {
    "training": (Loop, "_advance"),
    "logging and evaluation": (Loop, "_log"),
    "evaluation alone": (Program, "evaluate"),
    "checkpoints": (Loop, "_save"),
}


def main() -> None:
    seconds: dict[str, float] = defaultdict(float)

    def timed(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            began = time.monotonic()
            result = method(*arguments)  # Each of them waits for the devices.
            seconds[name] += time.monotonic() - began
            return result

        return call

    for name, (owner, method) in TIMED.items():
        setattr(owner, method, timed(name, getattr(owner, method)))
    with redirect_stdout(sys.stderr):
        if status := train.main():
            sys.exit(status)
    spent = seconds["logging and evaluation"] + seconds["checkpoints"]
    print(json.dumps({"seconds": seconds, "share": spent / (spent + seconds["training"])}))


if __name__ == "__main__":
    main()
