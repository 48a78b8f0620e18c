"""Draw a run's subtasks, as figure 5 of the LSVQ paper does."""

import argparse
import sys
from collections.abc import Sequence

from jaxlsvq.errors import UserError, reporting_errors
from jaxlsvq.options import PICTURES, destination, episode_parser

EPISODES = 16


def main(arguments: Sequence[str] | None = None) -> int:
    options = episode_parser("subtasks", __doc__, "subtasks.png").parse_intermixed_args(arguments)
    return reporting_errors(lambda: _draw(options))


def _draw(options: argparse.Namespace) -> int:
    # Imported here so that --help need not wait for JAX.
    from jaxlsvq.analysis.scenes import DRAWN, scene_of
    from jaxlsvq.analysis.subtask_figure import save_subtask_figure
    from jaxlsvq.runs.recording import record
    from jaxlsvq.runs.scoring import opened_run

    path = destination("--out", options.out, PICTURES)
    with opened_run(options.run_dir, options.settings) as (program, policy):
        if not (count := program.learner.subtasks):
            name = program.settings.algo.name
            raise UserError(f"algo={name} has no subtasks. LSVQ's forms, ldsa, roma and rode have.")
        episodes = record(program, policy, options.member, range(options.episode, options.episode + EPISODES))
    scene = scene_of(program.env, episodes[0], count) if isinstance(program.env, DRAWN) else None
    save_subtask_figure(episodes, count, scene, path)
    print(f"Wrote {path}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
