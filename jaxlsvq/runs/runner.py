"""One run, from taking its folder to its summary."""

import tempfile
import zlib
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from jaxlsvq.envs.checker import play_at_random
from jaxlsvq.envs.matrix import MatrixGame
from jaxlsvq.errors import UserError
from jaxlsvq.runs import console, hosts
from jaxlsvq.runs.checkpoints import Checkpoints
from jaxlsvq.runs.compose import checked_settings
from jaxlsvq.runs.folder import RunFolder
from jaxlsvq.runs.joint_table import print_joint_values
from jaxlsvq.runs.journal import Journal, Launch, open_journal
from jaxlsvq.runs.loop import Loop
from jaxlsvq.runs.memory import available_bytes, refuse_oversized
from jaxlsvq.runs.program import Program
from jaxlsvq.runs.snapshot import Policy, Progress, from_items, to_items
from jaxlsvq.settings import Settings
from jaxlsvq.training.iteration import TrainState

DIVERGED = 3
"""The exit status of a run that finished without some of its members."""


def train(settings: Settings, folder: RunFolder, launch: Launch) -> int:
    """Start or resume the run. Returns the exit status: 0, `DIVERGED`, or 128 plus a signal's number."""
    program, journal = Program(settings), None
    with closing(program.env), ExitStack() as held:
        refuse_oversized(program, available_bytes(program))
        with hosts.together():
            if settings.env.name == "jaxmarl" and ":" in settings.env.id:
                play_at_random(program.env)
            if hosts.leading():
                held.enter_context(folder.locked())
                _claim(program, folder)
        with hosts.together():
            state, progress = _restore(program, folder)
        _refuse_strangers(settings, progress)
        with hosts.together():
            if hosts.leading():
                folder.write_config(settings)
                console.say(f"Run folder: {folder.path}\nResume with: {launch.resume_command}")
                journal = held.enter_context(open_journal(settings, folder, progress))
        for note in program.learner.notes:
            console.say(note)
        loop = Loop(program, Checkpoints(folder.checkpoints), journal, progress, launch.started)
        state, stopped_by = loop.run(state)
        if stopped_by:
            console.say(f"Stopped and saved. Resume with: {launch.resume_command}")
            return 128 + stopped_by
        params, steps, finite = hosts.gathered((state.weights.average, state.env_steps, state.weights.finite))
        if journal:
            _conclude(program, folder, journal, launch, Policy(params, steps), int(np.argmax(finite)))
    return 0 if finite.all() else DIVERGED


def _claim(program: Program, folder: RunFolder) -> None:
    version = program.env.spec.version
    folder.claim(version, [device.device_kind for device in program.mesh.devices.flat])
    if folder.config.exists():
        folder.refuse_changes(checked_settings(folder.read_config(), {}), program.settings, version)


def _restore(program: Program, folder: RunFolder) -> tuple[TrainState | None, Progress]:
    folder.read_record()  # Another host may not see the folder.
    checkpoints, fresh = Checkpoints(folder.checkpoints), Progress.at_start(program.settings.members)
    found = checkpoints.restore(to_items(program.shapes, fresh), console.warn)
    if found is None:
        # A run killed before its first save starts again, and rewrites its metrics. A pruned one must not.
        if folder.metrics.exists() and not folder.checkpoints.exists():
            raise UserError(
                f"{folder.path} has lost its checkpoints, so it cannot resume. Choose another run_dir."
            )
        folder.checkpoints.mkdir(exist_ok=True)
        return None, fresh
    step, items = found
    state, progress = from_items(items)
    total = program.settings.total_steps
    if total <= step and total < progress.total_steps:
        raise UserError(f"total_steps={total} is too few: {folder.path} has already run {step:,} steps.")
    if hosts.leading():
        checkpoints.set_aside_after(step)
    console.say(f"Resuming from {step:,} steps.")
    return program.place(
        state._replace(actors=program.trainer.reopened(state.actors)), program.shapes
    ), progress


def _refuse_strangers(settings: Settings, progress: Progress) -> None:
    mark = zlib.crc32(settings.model_dump_json(exclude={"run_dir"}).encode() + progress.logged.tobytes())
    if np.ptp(hosts.from_each(divmod(mark, 2**16)), axis=0).any():
        raise UserError("every process needs the same settings, and must see the same run_dir.")


def _conclude(
    program: Program, folder: RunFolder, journal: Journal, launch: Launch, policy: Policy, shown: int
) -> None:
    """Print the final scores. On wandb they go with an episode of the member that is `shown`."""
    by_member = {int(line["member"]): line for line in folder.lines()}
    last = [by_member[member] for member in sorted(by_member)]
    console.print_summary(last, getattr(program.settings.algo.head, "codes", 0))
    if isinstance(program.env, MatrixGame) and not program.settings.sweep:
        print_joint_values(program, program.env, policy.params)
    if journal.tracker:
        with tempfile.TemporaryDirectory() as scratch:
            film = Path(scratch) / "episode.gif"
            journal.tracker.conclude(last, shown, film if launch.film(program, policy, shown, film) else None)
