"""Draw one greedy episode of a run as a GIF, with each agent ringed by its subtask."""

import argparse
import sys
from collections.abc import Sequence

from jaxlsvq.errors import reporting_errors
from jaxlsvq.options import destination, episode_parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = episode_parser("watch", __doc__, "episode.gif").parse_intermixed_args(arguments)
    return reporting_errors(lambda: _watch(options))


def _watch(options: argparse.Namespace) -> int:
    # Imported here so that --help need not wait for JAX.
    from jaxlsvq.analysis.film import caption, save_film
    from jaxlsvq.analysis.scenes import refuse_undrawn, scene_of
    from jaxlsvq.runs.recording import record
    from jaxlsvq.runs.scoring import opened_run

    path = destination("--out", options.out, [".gif"])
    with opened_run(options.run_dir, options.settings) as (program, policy):
        refuse_undrawn(program.env)
        (episode,) = record(program, policy, options.member, range(options.episode, options.episode + 1))
    scene = scene_of(program.env, episode, program.learner.subtasks)
    save_film(scene, path)
    print(f"Wrote {path}, which ends at {caption(scene, len(episode.earned))}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
