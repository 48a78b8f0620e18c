"""A worker process: it keeps some simulators, and carries out the trainer's orders for them.

Each message to the trainer is a pickled pair: a tag below, and plain Python values.
"""

from __future__ import annotations

import os
import pickle
import pkgutil
import socket
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from jaxlsvq.errors import UserError
from jaxlsvq.host.simulator import RESET, Description, Moment, Simulator

ANSWER, WORKING, FAULT, MISSING = "answer", "working", "fault", "missing"
PICKLE_PROTOCOL = 4
HEARTBEAT_S = 0.1


class Bench:
    """The simulators of one worker, each made when its slot is first reset."""

    def __init__(self, make: Callable[[], Simulator], task: Description) -> None:
        self.make, self.max_steps, self.order, self.reply = make, task.max_steps, task.order, task.reply
        self.shapes = tuple(self.reply[name].shape for name in Moment._fields[:5])
        self.simulators: dict[int, Simulator] = {}
        self.running: dict[int, int] = {}
        """The steps so far of each episode in progress."""

    def carry_out(self, message: bytes, heartbeat: Callable[[], None]) -> bytes:
        orders = np.frombuffer(message, self.order)
        replies, actions = np.zeros(len(orders), self.reply), orders["action"].copy()
        beat = time.monotonic()
        for row, (slot, kind, seed) in enumerate(orders[["slot", "kind", "seed"]].tolist()):
            if kind == RESET:
                if slot not in self.simulators:
                    self.simulators[slot] = self.make()
                replies[row] = self._row(slot, self.simulators[slot].reset(seed), 0)
            elif slot in self.running:  # Otherwise its episode went with an earlier worker.
                replies[row] = self._row(
                    slot, self.simulators[slot].step(actions[row]), self.running[slot] + 1
                )
            if time.monotonic() - beat > HEARTBEAT_S:
                heartbeat()
                beat = time.monotonic()
        _refuse_nonsense(replies)
        return replies.tobytes()

    def _row(self, slot: int, moment: Moment, steps: int) -> tuple:
        *values, terminated, truncated, won = moment
        for name, value, shape in zip(Moment._fields, map(np.asarray, values), self.shapes):
            if value.shape != shape:
                raise UserError(f"its {name} has the shape {value.shape}, not {shape}")
        truncated = truncated or steps >= self.max_steps
        self.running[slot] = steps
        if steps and (terminated or truncated):
            del self.running[slot]
        return *values, terminated, truncated, bool(won), won is not None, True


def _refuse_nonsense(replies: np.ndarray) -> None:
    for name in ("obs", "state", "reward"):
        if not np.isfinite(replies[name]).all():
            raise UserError(f"its {name} is not a finite number")
    if not replies["legal"][replies["sound"]].any(axis=-1).all():
        raise UserError("it leaves an agent no legal action")


def serve(descriptor: int) -> None:
    """Answer the setup with the task's description, and then orders with replies until the line closes."""
    with suppress(AttributeError, OSError):  # Only Linux has it.
        # A worker that wakes then lets the trainer finish giving out the other workers' orders.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    connection = socket.socket(fileno=descriptor)
    connection.set_inheritable(False)
    line, bench = connection.makefile("rwb"), None

    def send(tag: str, content: Any = None) -> None:
        with suppress(ConnectionError):
            connection.sendall(pickle.dumps((tag, content), PICKLE_PROTOCOL))

    def receive() -> Any:
        with suppress(EOFError, ConnectionError):
            return pickle.load(line)

    try:
        name, options, described = receive()
        make = partial(pkgutil.resolve_name(name), **options)
        if described is None:
            simulator = make()
            described = tuple(simulator.describe())
            simulator.close()
        bench = Bench(make, Description(*described))
        send(ANSWER, described)
        while message := receive():
            send(ANSWER, bench.carry_out(message, partial(send, WORKING)))
        for simulator in bench.simulators.values():
            simulator.close()
    except (Exception, SystemExit) as error:  # A simulator may raise anything.
        send(MISSING if isinstance(error, ImportError) and bench is None else FAULT, _in_words(error))


def _in_words(error: BaseException) -> str:
    if isinstance(error, (UserError, ImportError)):
        return str(error)
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    return f"{type(error).__name__}: {error} ({frame.f_code.co_filename}, line {line})"
