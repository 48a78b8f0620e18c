"""Play an environment at random, and explain anything that would spoil training on it."""

import argparse
import sys
from collections.abc import Sequence

from jaxlsvq.errors import reporting_errors
from jaxlsvq.options import command_parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command_parser("check", __doc__)
    parser.add_argument(
        "settings", nargs="+", metavar="NAME=VALUE", help="such as env=jaxmarl env.id=my_tasks:Warehouse"
    )
    options = parser.parse_intermixed_args(arguments)
    return reporting_errors(lambda: _check(options))


def _check(options: argparse.Namespace) -> int:
    # Imported here so that --help need not wait for JAX.
    from jaxlsvq.api import check_env

    print(check_env(*options.settings))
    return 0


if __name__ == "__main__":
    sys.exit(main())
