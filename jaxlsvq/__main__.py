"""A fast JAX trainer for cooperative multi-agent RL."""

import argparse
import sys

from jaxlsvq import check, dashboard, evaluate, export, plot, subtasks, train, watch

COMMANDS = {
    each.__name__.rpartition(".")[2]: each.main
    for each in (train, evaluate, plot, watch, subtasks, export, check, dashboard)
}


def main() -> int:
    parser = argparse.ArgumentParser(
        "jaxlsvq", description=__doc__, epilog="Each command has its own --help."
    )
    parser.add_argument("command", choices=COMMANDS)
    sys.path.append("")  # As under `python -m`, a user's environment may live in the current folder.
    return COMMANDS[parser.parse_args(sys.argv[1:2]).command](sys.argv[2:])


if __name__ == "__main__":
    sys.exit(main())
