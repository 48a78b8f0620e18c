"""Errors that a user can act on. Commands print them without a traceback."""

import difflib
import sys
from collections.abc import Callable, Iterable


class UserError(Exception):
    """Bad input, or a condition that stops the run. The message names the cause."""


class SimulatorError(UserError):
    """A simulator keeps failing. What has been learnt is sound."""


class TooLargeError(UserError):
    """A run would not fit in memory."""


class DivergedError(UserError):
    """Every member of a run has had a loss or gradient that is not finite."""


def nearest_hint(given: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name most like `given`, or nothing if none is close."""
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(given.lower(), by_lower, n=1, cutoff=0.5)
    return f" Did you mean {by_lower[close[0]]}?" if close else ""


def match_name(setting: str, given: str, known: Iterable[str]) -> str:
    """The known name that `given` spells, in any letter case."""
    names = list(known)
    for name in names:
        if name.lower() == given.strip().lower():
            return name
    raise UserError(f"unknown {setting} '{given}'.{nearest_hint(given, names)} Choices: {', '.join(names)}.")


def reporting_errors(command: Callable[[], int]) -> int:
    """Run a command and return its exit status. What the user can mend is one line on standard error."""
    try:
        return command()
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
