"""The host loop: call the compiled chunk again and again, and log, evaluate and save in between."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import jax
import numpy as np

from jaxlsvq.envs.matrix import MatrixGame
from jaxlsvq.errors import DivergedError, SimulatorError, UserError
from jaxlsvq.runs import console
from jaxlsvq.runs.checkpoints import Checkpoints
from jaxlsvq.runs.compose import checked_settings
from jaxlsvq.runs.folder import RunFolder
from jaxlsvq.runs.joint_table import print_joint_values
from jaxlsvq.runs.means import evaluation_metrics, training_metrics
from jaxlsvq.runs.memory import available_bytes, refuse_oversized
from jaxlsvq.runs.metrics import Line, MetricsFile
from jaxlsvq.runs.program import Program
from jaxlsvq.runs.snapshot import Progress, from_items, to_items
from jaxlsvq.runs.tracker import tracking
from jaxlsvq.settings import Settings
from jaxlsvq.training.iteration import TrainState

CHUNK_S = 2.0
"""How long the host lets the devices run before it looks at signals and the clock."""

DIVERGED = 3
"""The exit status of a run that finished without some of its members."""


def train(settings: Settings, folder: RunFolder, resume_command: str, started: float) -> int:
    """Start or resume the run. Returns the exit status: 0, `DIVERGED`, or 128 plus a signal's number.

    `started` is when its `wall_s` begins, by `time.monotonic`.
    """
    program = Program(settings)
    with closing(program.env):
        return _train(program, folder, resume_command, started)


def _train(program: Program, folder: RunFolder, resume_command: str, started: float) -> int:
    settings, version = program.settings, program.env.spec.version
    refuse_oversized(program, available_bytes(program))
    with folder.locked():
        folder.claim(version, [device.device_kind for device in program.mesh.devices.flat])
        if folder.config.exists():
            folder.refuse_changes(checked_settings(folder.read_config(), {}), settings, version)
        state, progress = _restore(program, folder)
        folder.write_config(settings)
        console.say(f"Run folder: {folder.path}\nResume with: {resume_command}")
        for note in program.learner.notes:
            console.say(note)
        metrics = MetricsFile(folder.metrics, int(progress.metrics_lines), console.warn)
        with tracking(settings, folder) as track:
            state, stopped_by = Loop(program, folder, metrics, track, progress, started).run(state)
        if stopped_by:
            console.say(f"Stopped and saved. Resume with: {resume_command}")
            return 128 + stopped_by
        last = {int(line["member"]): line for line in folder.lines()}
        console.print_summary(
            [last[member] for member in sorted(last)], getattr(settings.algo.head, "codes", 0)
        )
        if isinstance(program.env, MatrixGame) and not settings.sweep:
            print_joint_values(program, program.env, state.weights.average)
    return 0 if np.all(state.weights.finite) else DIVERGED


def _restore(program: Program, folder: RunFolder) -> tuple[TrainState | None, Progress]:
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
    checkpoints.set_aside_after(step)
    console.say(f"Resuming from {step:,} steps.")
    return program.place(
        state._replace(actors=program.trainer.reopened(state.actors)), program.shapes
    ), progress


class Loop:
    """Trains from one point to the next. A point is a multiple of `log.every` or of `eval.every`."""

    def __init__(
        self,
        program: Program,
        folder: RunFolder,
        metrics: MetricsFile,
        track: Callable[[Line], None],
        progress: Progress,
        started: float,
    ) -> None:
        self.program, self.settings, self.metrics, self.track = program, program.settings, metrics, track
        self.checkpoints = Checkpoints(folder.checkpoints)
        self.started, self.labels = started - float(progress.wall_s), self.settings.labels
        self.logged, self.evaluated = progress.logged, progress.evaluated
        self.rollouts_per_chunk = 1

    def run(self, state: TrainState | None) -> tuple[TrainState, int]:
        """Train to `total_steps`, or to a signal, whose number is returned with the state."""
        total = self.settings.total_steps
        if state is not None and self.evaluated[np.asarray(state.weights.finite)].min() >= total:
            return state, 0
        console.say(f"Compiling for {self.settings.members} member(s) on {self.program.mesh.size} device(s).")
        self.program.env.prepare(self.settings.members * self.settings.rollout.envs)
        self.program.compile("chunk", "play", *(["init"] if state is None else []))
        state = self.program.init() if state is None else state
        steps, saved_at = _slowest(state), time.monotonic()
        with _caught_signals() as signals, closing(console.ProgressBar(steps, total)) as bar:
            while True:
                intervals = self.settings.log.every, self.settings.eval.every
                point = min(total, *((steps // every + 1) * every for every in intervals))
                state = self._advance(state, point)
                steps = _slowest(state)
                with self._saving_if_the_simulator_fails(state):
                    self.program.env.check()
                    if steps >= point:
                        state, lines = self._log(state)
                        bar.note_scores(lines)
                bar.show(steps)
                stopped_by = signals[0] if signals and steps < total else 0
                leaving = steps >= total or stopped_by
                if leaving or time.monotonic() - saved_at >= self.settings.checkpoint.every_s:
                    self._save(state)
                    saved_at = time.monotonic()
                if leaving:
                    return state, stopped_by

    def _advance(self, state: TrainState, point: int) -> TrainState:
        began, before = time.monotonic(), np.array(state.rollouts)
        state = self.program.chunk(state, point, self.rollouts_per_chunk)
        done = int(np.max(np.asarray(state.rollouts) - before))
        affordable = int(done * CHUNK_S / (time.monotonic() - began))
        # It grows slowly, because the first rollouts have no updates and so look cheap.
        if not self.program.env.on_host:  # A simulator may fail at any time.
            self.rollouts_per_chunk = max(1, min(affordable, 4 * self.rollouts_per_chunk))
        if not np.any(state.weights.finite):
            self._log(state)
            raise DivergedError(
                f"no member is left. {self.checkpoints.fallback()} "
                "Check the environment's rewards and observations, or lower lr."
            )
        return state

    def _log(self, state: TrainState) -> tuple[TrainState, list[Line]]:
        """A line for each member that has moved since its last, with an evaluation if one is due."""
        steps, updates, tally = jax.device_get((state.env_steps, state.weights.updates, state.tally))
        every, finite = self.settings.eval.every, np.asarray(state.weights.finite)
        finishing = (steps >= self.settings.total_steps) & (steps > self.evaluated)
        due = finite & (finishing | (steps // every > self.evaluated // every))
        scores = self.program.evaluate(state.weights.average, steps) if due.any() else None
        lines, has_wins = [], self.program.env.has_wins
        for member in np.flatnonzero(due | (steps > self.logged)).tolist():
            line: Line = self.labels[member] | {
                "env_steps": int(steps[member]),
                "wall_s": round(self._wall_s(), 3),
                "train/updates": int(updates[member]),
            }
            line |= training_metrics(tally, member, has_wins)
            if not finite[member]:
                line["diverged"] = 1
                console.warn(
                    f"{console.member_name(line)} has a non-finite loss or gradient, and is stopped."
                )
            if scores and due[member]:
                greedy = evaluation_metrics(scores, member, has_wins)
                line |= {f"eval/{name}": value for name, value in greedy.items()}
            lines.append(line)
            self.track(line)
        self.metrics.append(lines)
        self.logged, self.evaluated = steps.copy(), np.where(due, steps, self.evaluated)
        cleared = self.program.place(jax.tree.map(np.zeros_like, tally), state.tally)
        return state._replace(tally=cleared), lines

    def _save(self, state: TrainState) -> None:
        if _slowest(state) in self.checkpoints.steps():  # A failing simulator may have given no step since.
            return
        progress = Progress(
            wall_s=np.array(self._wall_s()),
            metrics_lines=np.array(self.metrics.synced_count()),
            total_steps=np.array(self.settings.total_steps),
            logged=self.logged,
            evaluated=self.evaluated,
        )
        self.checkpoints.save(_slowest(state), to_items(state, progress))

    @contextmanager
    def _saving_if_the_simulator_fails(self, state: TrainState) -> Iterator[None]:
        try:
            yield
        except SimulatorError as error:
            self._save(state)
            raise UserError(f"{error} {self.checkpoints.fallback()}") from error

    def _wall_s(self) -> float:
        return time.monotonic() - self.started


def _slowest(state: TrainState) -> int:
    """The steps of the slowest member that has not diverged."""
    return int(np.asarray(state.env_steps)[np.asarray(state.weights.finite)].min())


@contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Note SIGINT and SIGTERM instead of dying of them, so that the loop can save first."""
    caught: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM)
    previous = [signal.signal(number, lambda number, _: caught.append(number)) for number in stops]
    try:
        yield caught
    finally:
        for number, handler in zip(stops, previous, strict=True):
            signal.signal(number, handler)
