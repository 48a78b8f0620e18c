"""Classes in a user's own files, which settings name as `module:Class`."""

import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from jaxlsvq.errors import UserError


def own_class(setting: str, name: str, fits: Callable[[type], bool], needed: str) -> type:
    """Calling just anything would let a run folder's config.yaml run any function, so it has to fit."""
    module = name.partition(":")[0]
    if module.endswith(".py") or "/" in module:
        raise UserError(
            f"{setting}={name} should name a module, as `import` does, and not a file. "
            "It may be in the current folder or on PYTHONPATH."
        )
    try:
        named = pkgutil.resolve_name(name)
    except Exception as error:  # Importing runs the user's code, which may raise anything.
        raise UserError(f"{setting}={name} could not be imported: {type(error).__name__}: {error}") from error
    if not (inspect.isclass(named) and fits(named)):
        raise UserError(f"{setting}={name} is not {needed}.")
    return named


def own_part(setting: str, name: str, base: type, *arguments: Any, **options: Any) -> Any:
    """An instance of the named subclass of `base`."""
    needed = f"a subclass of {base.__module__}.{base.__name__}"
    kind = own_class(setting, name, lambda named: issubclass(named, base), needed)
    try:
        with blaming(name):
            return kind(*arguments, **options)
    except TypeError as error:
        raise UserError(f"{setting}={name} could not be made: {error}") from error


@contextmanager
def blaming(*names: str) -> Iterator[None]:
    """An error that passes through the module of one of these classes is reported by its line there."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        modules = {name.partition(":")[0] for name in names} & sys.modules.keys()
        for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
            if frame.f_globals.get("__name__") in modules:
                raise UserError(
                    f"{frame.f_code.co_filename}, line {line}: {type(error).__name__}: {error}"
                ) from error
        raise
