"""Run the unfinished cells of the named tables, and rewrite docs/results.md. With no name, only rewrite."""

from benchmarks.common import parser
from benchmarks.pictures import DOCS
from benchmarks.suite.cells import complete
from benchmarks.suite.report import write_report
from benchmarks.suite.tables import TABLES


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("tables", nargs="*", choices=[*TABLES, "all"], help="all leaves out full_grid")
    names = arguments.parse_args().tables
    for name, table in TABLES.items():
        if name in names or ("all" in names and name != "full_grid"):
            for cell in table.cells:
                complete(cell)
    write_report(TABLES, DOCS / "results.md")


if __name__ == "__main__":
    main()
