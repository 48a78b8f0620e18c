"""Play greedy episodes with each member of a run, from its newest checkpoint."""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from jaxlsvq.errors import reporting_errors
from jaxlsvq.options import run_parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = run_parser("evaluate", __doc__)
    parser.add_argument(
        "--episodes", metavar="N", help="whole episodes for each member (default: the run's eval.episodes)"
    )
    parser.add_argument(
        "--json", action="store_true", help="print one JSON object for each member, and nothing else"
    )
    options = parser.parse_intermixed_args(arguments)
    return reporting_errors(lambda: _evaluate(options))


def _evaluate(options: argparse.Namespace) -> int:
    # Imported here so that --help need not wait for JAX.
    from jaxlsvq.runs.console import print_table
    from jaxlsvq.runs.scoring import score_run

    episodes = [] if options.episodes is None else [f"eval.episodes={options.episodes}"]
    # JaxMARL, or a user's environment, may print.
    with redirect_stdout(sys.stderr):
        rows = score_run(options.run_dir, [*options.settings, *episodes])
    if options.json:
        print("\n".join(map(json.dumps, rows)))
    else:
        print_table(rows)
    return 0


if __name__ == "__main__":
    sys.exit(main())
