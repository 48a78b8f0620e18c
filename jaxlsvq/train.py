"""Train a team, or resume the run in `run_dir`."""

import argparse
import shlex
import sys
from collections.abc import Sequence

from jaxlsvq.config_files import GROUPS, SUBGROUPS, choices
from jaxlsvq.errors import reporting_errors

EXAMPLES = """\
examples:
  python -m jaxlsvq.train +experiment=smax_mmm2
  python -m jaxlsvq.train algo=qmix env=smax env.map=3s5z num_seeds=4 total_steps=2e6 run_dir=runs/qmix
  python -m jaxlsvq.train 'sweep={lr:[3e-4,1e-3],algo:[qmix,lsvq_qmix]}' num_seeds=2
"""


def main(arguments: Sequence[str] | None = None) -> int:
    listing = "".join(f"  {group + '=':12} {' '.join(choices(group))}\n" for group in (*GROUPS, *SUBGROUPS))
    parser = argparse.ArgumentParser(
        "python -m jaxlsvq.train",
        description=__doc__,
        epilog=f"choices:\n{listing}\n{EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "settings", nargs="*", metavar="NAME=VALUE", help="a repeated setting takes its last value"
    )
    parser.add_argument("--show", action="store_true", help="print every setting's value, and stop")
    options = parser.parse_intermixed_args(arguments)
    return reporting_errors(lambda: _train(options.settings, options.show))


def _train(arguments: list[str], show: bool) -> int:
    # Imported here so that --help need not wait for JAX.
    from jaxlsvq.runs.folder import as_yaml
    from jaxlsvq.runs.sweeps import plan, train_all

    runs = plan(arguments)
    if show:
        print("---\n".join(map(as_yaml, runs.values())), end="")
        return 0
    kept = [argument for argument in arguments if not argument.lstrip("+").startswith("run_dir=")]
    status, folders = train_all(
        runs,
        lambda folder: shlex.join([sys.executable, "-m", "jaxlsvq.train", *kept, f"run_dir={folder.path}"]),
    )
    if folders and (len(runs) > 1 or any(settings.sweep for settings in runs.values())):
        from jaxlsvq.analysis.tables import ranking

        print(f"\n{ranking(folders)}", end="")
    return status


if __name__ == "__main__":
    sys.exit(main())
