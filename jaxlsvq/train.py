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
    from jaxlsvq.runs.compose import compose_settings
    from jaxlsvq.runs.folder import as_yaml
    from jaxlsvq.runs.runner import train

    settings = compose_settings(arguments)
    if show:
        print(as_yaml(settings), end="")
        return 0
    kept = [argument for argument in arguments if not argument.lstrip("+").startswith("run_dir=")]
    return train(
        settings,
        lambda folder: shlex.join([sys.executable, "-m", "jaxlsvq.train", *kept, f"run_dir={folder.path}"]),
    )


if __name__ == "__main__":
    sys.exit(main())
