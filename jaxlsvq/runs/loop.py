"""The host loop: call the compiled chunk again and again, and log, evaluate and save in between."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import jax
import numpy as np

from jaxlsvq.errors import DivergedError, SimulatorError, UserError
from jaxlsvq.runs import console, hosts
from jaxlsvq.runs.checkpoints import Checkpoints
from jaxlsvq.runs.journal import Journal
from jaxlsvq.runs.means import evaluation_metrics, training_metrics
from jaxlsvq.runs.metrics import Line
from jaxlsvq.runs.program import Function, Program
from jaxlsvq.runs.snapshot import Progress, to_items
from jaxlsvq.training.iteration import TrainState

CHUNK_S = 2.0
"""How long the host lets the devices run before it looks at signals and the clock."""


class Loop:
    """Trains from one point to the next. A point is a multiple of `log.every` or of `eval.every`."""

    def __init__(
        self,
        program: Program,
        checkpoints: Checkpoints,
        journal: Journal | None,
        progress: Progress,
        started: float,
    ) -> None:
        """Of several processes, only the first has a `journal`."""
        self.program, self.settings = program, program.settings
        self.checkpoints, self.journal = checkpoints, journal
        self.started, self.labels = started - float(progress.wall_s), self.settings.labels
        self.logged, self.evaluated = progress.logged, progress.evaluated
        self.rollouts_per_chunk = 1
        self.saved: int | None = None

    def run(self, state: TrainState | None) -> tuple[TrainState, int]:
        """Train to `total_steps`, or to a signal, whose number is returned with the state."""
        total = self.settings.total_steps
        if state is not None and self.evaluated[hosts.gathered(state.weights.finite)].min() >= total:
            return state, 0
        console.say(f"Compiling for {self.settings.members} member(s) on {self.program.mesh.size} device(s).")
        self.program.env.prepare(self.settings.members * self.settings.rollout.envs)
        needed: tuple[Function, ...] = ("chunk", "play", "init") if state is None else ("chunk", "play")
        self.program.compile(*needed)
        self.saved = None if state is None else _slowest(state)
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
                overdue = time.monotonic() - saved_at >= self.settings.checkpoint.every_s
                heard, overdue = hosts.from_each([signals[0] if signals else 0, overdue]).max(axis=0)
                stopped_by = int(heard) if steps < total else 0
                leaving = steps >= total or stopped_by
                if leaving or overdue:
                    self._save(state)
                    saved_at = time.monotonic()
                if leaving:
                    return state, stopped_by

    def _advance(self, state: TrainState, point: int) -> TrainState:
        began, before = time.monotonic(), np.array(hosts.gathered(state.rollouts))
        state = self.program.chunk(state, point, self.rollouts_per_chunk)
        rollouts, finite = hosts.gathered((state.rollouts, state.weights.finite))
        affordable = int(
            hosts.from_each([np.max(rollouts - before) * CHUNK_S / (time.monotonic() - began)]).min()
        )
        # It grows slowly, because the first rollouts have no updates and so look cheap.
        if not self.program.env.on_host:  # A simulator may fail at any time.
            self.rollouts_per_chunk = max(1, min(affordable, 4 * self.rollouts_per_chunk))
        if not finite.any():
            self._log(state)
            raise DivergedError(
                f"no member is left. {self.checkpoints.fallback()} "
                "Check the environment's rewards and observations, or lower lr."
            )
        return state

    def _log(self, state: TrainState) -> tuple[TrainState, list[Line]]:
        """A line for each member that has moved since its last, with an evaluation if one is due."""
        steps, updates, tally = hosts.gathered((state.env_steps, state.weights.updates, state.tally))
        every, finite = self.settings.eval.every, hosts.gathered(state.weights.finite)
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
        with hosts.together():
            if self.journal:
                self.journal.append(lines)
        self.logged, self.evaluated = steps.copy(), np.where(due, steps, self.evaluated)
        cleared = self.program.place(jax.tree.map(np.zeros_like, tally), state.tally)
        return state._replace(tally=cleared), lines

    def _save(self, state: TrainState) -> None:
        steps = _slowest(state)
        if steps == self.saved:  # A failing simulator may have given no step since.
            return
        progress = Progress(
            wall_s=np.array(self._wall_s()),
            metrics_lines=np.array(self.journal.file.synced_count() if self.journal else 0),
            total_steps=np.array(self.settings.total_steps),
            logged=self.logged,
            evaluated=self.evaluated,
        )
        self.checkpoints.save(steps, to_items(state, progress))
        self.saved = steps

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
    steps, finite = hosts.gathered((state.env_steps, state.weights.finite))
    return int(steps[finite].min())


@contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Note SIGINT and SIGTERM instead of dying of them, so that the loop can save first."""
    caught: list[int] = []
    # Python gives signals to its main thread alone.
    stops = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = [signal.signal(number, lambda number, _: caught.append(number)) for number in stops]
    try:
        yield caught
    finally:
        for number, handler in zip(stops, previous, strict=True):
            signal.signal(number, handler)
