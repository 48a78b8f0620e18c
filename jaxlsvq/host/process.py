"""The trainer's hold on one worker process."""

from __future__ import annotations

import os
import pickle
import signal
import socket
import subprocess
from contextlib import suppress
from typing import Any

import jaxlsvq
from jaxlsvq.host.worker import ANSWER, MISSING, PICKLE_PROTOCOL, WORKING

GUARD = ("/bin/sh", "-c", "read _; kill -s KILL 0")
"""Kills its process group once its input closes, which the system does however the trainer ends."""

# Our package alone is loaded by its path. The folder that it is in may hold another Python's libraries.
BOOTSTRAP = """\
import importlib.util, sys
sys.tracebacklimit = 0
spec = importlib.util.spec_from_file_location("jaxlsvq", sys.argv[1])
sys.modules["jaxlsvq"] = importlib.util.module_from_spec(spec)
descriptor = int(sys.argv[2])
del sys.argv[1:]
from jaxlsvq.host.worker import serve
serve(descriptor)
"""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
STANDARD_ERROR = 2


class WorkerError(Exception):
    """A worker reported an error, hung or died."""


class MissingError(WorkerError):
    """The simulator could not be imported."""


class KilledError(WorkerError):
    """A signal ended the worker."""


class WorkerProcess:
    """A worker, and all that it starts, in a process group of their own, which Ctrl-C does not reach."""

    def __init__(self, python: str, setup: tuple) -> None:
        self.connection, theirs = socket.socketpair()
        self.line = self.connection.makefile("rb")
        self.guard = subprocess.Popen(GUARD, stdin=subprocess.PIPE, process_group=0)
        with theirs:
            self.process = subprocess.Popen(
                [python, "-c", BOOTSTRAP, jaxlsvq.__file__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=STANDARD_ERROR,
                pass_fds=[theirs.fileno()],
                process_group=self.guard.pid,
                env=ONE_THREAD | dict(os.environ),
            )
        self.ready = False
        self.send(setup)

    def send(self, message: Any) -> None:
        """A dead worker is noticed when its answer is due."""
        with suppress(OSError):
            self.connection.sendall(pickle.dumps(message, PICKLE_PROTOCOL))

    def receive(self, timeout_s: float) -> Any:
        """The next answer. The time starts again whenever the worker gets on to another simulator."""
        self.connection.settimeout(timeout_s)
        tag = WORKING
        try:
            while tag == WORKING:
                tag, content = pickle.load(self.line)
        except TimeoutError:
            raise WorkerError(f"it gave no answer for {timeout_s:g} s (env.timeout_s)") from None
        except (EOFError, OSError, pickle.UnpicklingError):
            status = self.stop(grace_s=1)
            if status < 0:
                raise KilledError(
                    f"its process was ended by a signal ({signal.strsignal(-status)})"
                ) from None
            raise WorkerError(f"its process ended with status {status}") from None
        if tag != ANSWER:
            raise (MissingError if tag == MISSING else WorkerError)(content)
        return content

    def dismiss(self) -> None:
        """Let it close its simulators and end."""
        self.line.close()
        self.connection.close()

    def stop(self, grace_s: float = 0) -> int:
        """Kill whatever is left of its group after `grace_s`. Returns its exit status."""
        self.dismiss()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(grace_s)
        if self.guard.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.guard.pid, signal.SIGKILL)
            self.guard.communicate()
        return self.process.wait()
