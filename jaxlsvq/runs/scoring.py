"""Scoring the policies in a run folder."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from jaxlsvq.errors import UserError
from jaxlsvq.runs import console
from jaxlsvq.runs.checkpoints import Checkpoints
from jaxlsvq.runs.compose import checked_settings, parse_arguments
from jaxlsvq.runs.folder import RunFolder
from jaxlsvq.runs.means import evaluation_metrics
from jaxlsvq.runs.metrics import Line
from jaxlsvq.runs.program import Program
from jaxlsvq.runs.snapshot import policy_item


def score_run(run_dir: str | Path, overrides: Sequence[str]) -> list[Line]:
    """Each member's greedy score at the newest sound checkpoint. Nothing in the folder is changed."""
    folder, given = RunFolder(run_dir), parse_arguments(overrides)
    for name in given:
        if not (name.startswith("env.") or name == "eval.episodes"):
            raise UserError(
                f"{name} cannot be set when evaluating: only the environment's settings (env.NAME) can."
            )
    settings = checked_settings(folder.read_config(), given)
    program = Program(settings)
    with closing(program.env):
        found = Checkpoints(folder.checkpoints).restore(policy_item(program.shapes), console.warn)
        if found is None:
            raise UserError(f"{folder.path} has no checkpoint yet.")
        params, steps = found[1]["policy"]
        scores = program.evaluate(program.place(params, program.shapes.weights.average), steps)
    return [
        {"member": member, "seed": seed, "env_steps": int(steps[member]), "episodes": scores.earned.shape[1]}
        | evaluation_metrics(scores, member, program.env.has_wins)
        for member, seed in enumerate(settings.seeds)
    ]
