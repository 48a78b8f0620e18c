"""Workers that share out a batch of simulators, and are replaced when they fail."""

from __future__ import annotations

import logging
from typing import Any, NamedTuple

import numpy as np

from jaxlsvq.errors import SimulatorError, UserError
from jaxlsvq.host.process import KilledError, MissingError, WorkerError, WorkerProcess
from jaxlsvq.host.simulator import IDLE, RESET, Description

START_S = 60
"""The least time that a worker is given for its imports."""

CLOSING_S = 5

log = logging.getLogger(__name__)


class Recipe(NamedTuple):
    """A `Simulator` class as `module:name`, its settings, and how to get what it imports."""

    label: str
    simulator: str
    options: dict[str, Any]
    install: str


class Pool:
    """Lane i of every batch belongs to worker i mod `count`.

    A failure ends the episodes of its worker. After `max_failures` with no episode finished in between, the
    pool keeps the reason in `gave_up` and runs nothing more.
    """

    def __init__(self, recipe: Recipe, python: str, count: int, timeout_s: float, max_failures: int) -> None:
        self.recipe, self.python, self.count = recipe, python, count
        self.timeout_s, self.max_failures = timeout_s, max_failures
        self.workers: dict[int, WorkerProcess] = {}
        self.failures = 0
        self.gave_up: BaseException | None = None
        self.judged = False
        """Whether the task has yet said of any step that it was won or not."""
        self.task = self._describe()
        self.order, self.reply = self.task.order, self.task.reply

    def start(self, lanes: int) -> None:
        """Let the workers for this many lanes load their libraries, while the caller does something else."""
        for number in range(min(lanes, self.count)):
            self._worker(number)

    def run(self, orders: np.ndarray) -> np.ndarray:
        """A reply for each order. Those not `sound` were idle, or were steps of episodes that are lost."""
        replies = np.zeros(len(orders), self.reply)
        waiting = np.flatnonzero(orders["kind"] != IDLE)
        while len(waiting) and not self.gave_up:
            owners, faults = waiting % self.count, []
            shares = {number: waiting[owners == number] for number in set(owners.tolist())}
            for number, lanes in shares.items():
                self._worker(number).send(orders[lanes].tobytes())
            for number, lanes in shares.items():
                try:
                    replies[lanes] = np.frombuffer(self._answer(self.workers[number]), self.reply)
                except WorkerError as fault:
                    self.workers.pop(number).stop()
                    faults.append(fault)
            self.judged |= bool(replies["judged"].any())
            if self.failures and (replies["terminated"] | replies["truncated"]).any():
                self.failures = 0
            if not faults:
                break
            self._count_failure(faults[0])
            waiting = np.flatnonzero((orders["kind"] == RESET) & ~replies["sound"])
        return replies

    def close(self) -> None:
        for worker in self.workers.values():
            worker.dismiss()
        while self.workers:
            worker = self.workers.popitem()[1]
            worker.stop(CLOSING_S * worker.ready)

    def _describe(self) -> Description:
        label, simulator, options, install = self.recipe
        while not self.gave_up:
            worker = WorkerProcess(self.python, (simulator, options, None))
            try:
                task = Description(*self._greeting(worker))
                self.workers[0] = worker
                return task
            except KilledError as fault:
                self._count_failure(fault)
            except WorkerError as fault:
                worker.stop()
                advice = f" {install}" * isinstance(fault, MissingError)
                raise UserError(
                    f"{label} could not be set up under {self.python}: {str(fault).rstrip('.')}.{advice}"
                ) from None
        raise self.gave_up

    def _worker(self, number: int) -> WorkerProcess:
        if number not in self.workers:
            setup = self.recipe.simulator, self.recipe.options, tuple(self.task)
            self.workers[number] = WorkerProcess(self.python, setup)
        return self.workers[number]

    def _greeting(self, worker: WorkerProcess) -> tuple:
        described = worker.receive(max(self.timeout_s, START_S))
        worker.ready = True
        return described

    def _answer(self, worker: WorkerProcess) -> bytes:
        if not worker.ready:
            self._greeting(worker)
        return worker.receive(self.timeout_s)

    def _count_failure(self, fault: WorkerError) -> None:
        self.failures += 1
        if self.failures < self.max_failures:
            log.warning("warning: a worker of %s failed, and is replaced: %s", self.recipe.label, fault)
        else:
            self.gave_up = SimulatorError(
                f"{self.recipe.label} failed {self.failures} time(s) in a row (env.max_failures), "
                f"last because {str(fault).rstrip('.')}."
            )
