"""Scoring the policies in a run folder."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import jax
import numpy as np

from jaxlsvq.errors import UserError
from jaxlsvq.runs import console
from jaxlsvq.runs.checkpoints import Checkpoints
from jaxlsvq.runs.compose import checked_settings, parse_arguments
from jaxlsvq.runs.folder import RunFolder
from jaxlsvq.runs.means import evaluation_metrics
from jaxlsvq.runs.metrics import Line
from jaxlsvq.runs.program import Program
from jaxlsvq.runs.snapshot import POLICY, Policy, policy_item


@contextmanager
def opened_run(run_dir: str | Path, overrides: Sequence[str]) -> Iterator[tuple[Program, Policy]]:
    """A run's program, and the policy of its newest sound checkpoint. Nothing in the folder is changed."""
    folder, given = RunFolder(run_dir), parse_arguments(overrides)
    for name in given:
        if not (name.startswith("env.") or name == "eval.episodes"):
            raise UserError(
                f"{name} cannot be set when evaluating: only the environment's settings (env.NAME) can."
            )
    program = Program(checked_settings(folder.read_config(), given))
    with closing(program.env):
        found = Checkpoints(folder.checkpoints).restore(policy_item(program.shapes), console.warn)
        if found is None:
            raise UserError(f"{folder.path} has no checkpoint yet.")
        yield program, found[1][POLICY]


def member_policy(policy: Policy, member: int) -> Policy:
    if not 0 <= member < len(policy.env_steps):
        raise UserError(f"member {member} is not in this run, which has 0 to {len(policy.env_steps) - 1}.")
    own = jax.tree.map(lambda leaf: np.asarray(leaf)[member], policy)
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(own.params)):
        raise UserError(f"member {member} diverged. Choose another.")
    return own


def score_run(run_dir: str | Path, overrides: Sequence[str]) -> list[Line]:
    """Each member's greedy score."""
    with opened_run(run_dir, overrides) as (program, (params, steps)):
        scores = program.evaluate(program.place(params, program.shapes.weights.average), steps)
    # A checkpoint from before a member diverged is sound.
    lost = {(line["member"], line["env_steps"]) for line in RunFolder(run_dir).lines() if "diverged" in line}
    rows = []
    for member, label in enumerate(program.settings.labels):
        score = {"episodes": scores.earned.shape[1]} | evaluation_metrics(
            scores, member, program.env.has_wins
        )
        diverged = (member, int(steps[member])) in lost
        rows.append(label | {"env_steps": int(steps[member])} | ({"diverged": 1} if diverged else score))
    return rows
