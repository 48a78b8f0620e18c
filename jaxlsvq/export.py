"""Copy a run without its replay and optimisers. Every command but train opens the copy."""

import argparse
import sys
from collections.abc import Sequence

from jaxlsvq.errors import reporting_errors
from jaxlsvq.options import command_parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command_parser("export", __doc__)
    parser.add_argument("run_dir", metavar="RUN_DIR")
    parser.add_argument("out", metavar="NEW_DIR")
    options = parser.parse_args(arguments)
    return reporting_errors(lambda: _export(options))


def _export(options: argparse.Namespace) -> int:
    # Imported here so that --help need not wait for JAX.
    from jaxlsvq.runs.exporting import export

    print(f"Wrote {export(options.run_dir, options.out)}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
