"""Draw the learning curves of some runs, and print their final scores as Markdown."""

import argparse
import sys
from collections.abc import Sequence

from jaxlsvq.errors import reporting_errors
from jaxlsvq.options import PICTURES, command_parser, destination


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command_parser("plot", __doc__)
    parser.add_argument(
        "run_dirs", nargs="+", metavar="RUN_DIR", help="a run, or a folder with runs below it"
    )
    parser.add_argument(
        "--out", metavar="FILE", default="curves.png", help=".png, .pdf or .svg (default: curves.png)"
    )
    parser.add_argument("--table", metavar="FILE", help="also write the scores, as .md, .tex or .csv")
    parser.add_argument(
        "--metric", help="a key of metrics.jsonl (default: eval/win_rate, or else eval/return)"
    )
    options = parser.parse_intermixed_args(arguments)
    return reporting_errors(lambda: _plot(options))


def _plot(options: argparse.Namespace) -> int:
    # Imported here so that --help need not wait for SciPy and Matplotlib.
    from jaxlsvq.analysis.curves import save_curves
    from jaxlsvq.analysis.statistics import final_score
    from jaxlsvq.analysis.studies import find_runs, gather
    from jaxlsvq.analysis.tables import FORMATS, as_markdown
    from jaxlsvq.runs.console import say, warn

    picture = destination("--out", options.out, PICTURES)
    table = options.table and destination("--table", options.table, FORMATS)
    studies = gather(find_runs(options.run_dirs), options.metric and options.metric.lower(), warn)
    rows = [(study, final_score(study.seeds)) for study in studies]
    print(as_markdown(rows), end="")
    if table:
        table.write_text(FORMATS[table.suffix.lower()](rows), encoding="utf-8")
    save_curves(studies, picture)
    say(f"Wrote {picture}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
