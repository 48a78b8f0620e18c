"""Seconds for each command, from process start with no compilation cache, on a small run and a large one."""

import subprocess
import sys
import tempfile
import time

from benchmarks.common import COLD, command, markdown, parser, record

RUNS = {"small": "env.map=3m", "large": "env.map=27m_vs_30m num_seeds=8"}
ACTING = """
import sys, numpy
from jaxlsvq import api
team, memory = api.load_policy(sys.argv[1]), None
for _ in range(1000):
    action, memory = team.act(numpy.zeros((team.spec.agents, team.spec.obs_size)), None, memory)
action.block_until_ready()
"""


def measure(settings: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        commands = {
            "train --help": command("train", "--help"),
            "check": command("check", *settings),
            "train total_steps=5e3": command("train", *settings, "total_steps=5e3", "run_dir=run"),
            "evaluate": command("evaluate", "run"),
            "watch": command("watch", "run"),
            "subtasks": command("subtasks", "run"),
            "plot": command("plot", "run"),
            "export": command("export", "run", "policy"),
            "load_policy, then act 1,000 times": [sys.executable, "-c", ACTING, "run"],
        }
        seconds = {}
        for name, arguments in commands.items():
            began = time.monotonic()
            subprocess.run(arguments, check=True, cwd=folder, env=COLD, stdout=subprocess.DEVNULL)
            seconds[name] = time.monotonic() - began
    return seconds


def main() -> None:
    parser(__doc__).parse_args()
    sizes = {size: measure(settings.split()) for size, settings in RUNS.items()}
    record("commands", sizes)
    rows = [[f"`{name}`", *(f"{each[name]:.1f}" for each in sizes.values())] for name in sizes["small"]]
    print(markdown([["", *RUNS.values()], *rows]))


if __name__ == "__main__":
    main()
