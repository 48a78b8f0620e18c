"""Train a team, or resume the run in `run_dir`."""

import argparse
import sys
from collections.abc import Sequence

from jaxlsvq import STARTED
from jaxlsvq.errors import UserError, reporting_errors
from jaxlsvq.options import command_parser

EXAMPLES = """\
examples:
  python -m jaxlsvq.train +experiment=smax_mmm2
  python -m jaxlsvq.train algo=qmix env=smax env.map=3s5z num_seeds=4 total_steps=2e6 run_dir=runs/qmix
  python -m jaxlsvq.train 'sweep={lr:[3e-4,1e-3],algo:[qmix,lsvq_qmix]}' num_seeds=2
  python -m jaxlsvq.train 'sweep={algo:[qmix,dave]}' hydra/launcher=submitit_slurm
"""


def main(arguments: Sequence[str] | None = None) -> int:
    parser = command_parser("train", __doc__, EXAMPLES)
    parser.add_argument(
        "settings", nargs="*", metavar="NAME=VALUE", help="a repeated setting takes its last value"
    )
    parser.add_argument("--show", action="store_true", help="print every setting's value, and stop")
    several = parser.add_argument_group(
        "several hosts", "JAX finds the last three on Slurm, Open MPI and TPU pods."
    )
    several.add_argument("--distributed", action="store_true", help="share the members with other processes")
    several.add_argument("--coordinator", metavar="HOST:PORT", help="where process 0 listens")
    several.add_argument("--processes", metavar="N", type=int)
    several.add_argument("--process", metavar="K", type=int, help="this one, from 0")
    options = parser.parse_intermixed_args(arguments)
    return reporting_errors(lambda: _train(options))


def _train(options: argparse.Namespace) -> int:
    # Imported here so that --help need not wait for JAX.
    from jaxlsvq.jobs import Config, train_here
    from jaxlsvq.runs import hosts

    for_hydra = [word for word in options.settings if word.strip().lstrip("+").startswith("hydra")]
    config = Config.of([word for word in options.settings if word not in for_hydra])
    place = {name: vars(options)[name] for name in ("coordinator", "processes", "process")}
    flags = [f"--{name}={value}" for name, value in place.items() if value is not None]
    distributed = options.distributed or bool(flags)
    if options.show:
        print(config, end="")
        return 0
    if for_hydra:
        from jaxlsvq.cluster import train_on_cluster

        status = train_on_cluster(config, for_hydra, distributed)
    else:
        if distributed:
            if not all(settings.run_dir for settings in config.runs.values()):
                raise UserError("--distributed needs a run_dir that every process can see.")
            hosts.join(*place.values())
        status = train_here(config, STARTED, ["--distributed", *flags] * distributed)
    # A cluster's job prints its own scores only to its log.
    if (config.is_sweep or for_hydra) and status < 128 and hosts.leading():
        from jaxlsvq.analysis.studies import find_runs
        from jaxlsvq.analysis.tables import ranking

        print(f"\n{ranking(find_runs(config.folder.path / name for name in config.runs))}", end="")
    return status


if __name__ == "__main__":
    sys.exit(main())
