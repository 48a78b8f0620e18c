"""Add a ready workspace to a Weights & Biases project. This talks to the service, so `wandb login` first."""

import argparse
import sys
from collections.abc import Sequence

from jaxlsvq.errors import reporting_errors
from jaxlsvq.options import command_parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command_parser("dashboard", __doc__)
    parser.add_argument("entity", metavar="ENTITY", help="your wandb user or team")
    parser.add_argument("project", metavar="PROJECT", nargs="?", default="jaxlsvq", help="default: jaxlsvq")
    options = parser.parse_args(arguments)
    return reporting_errors(lambda: _dashboard(options))


def _dashboard(options: argparse.Namespace) -> int:
    # Imported here so that --help need not wait for wandb.
    from jaxlsvq.runs.tracker import save_workspace

    print(save_workspace(options.entity, options.project))
    return 0


if __name__ == "__main__":
    sys.exit(main())
