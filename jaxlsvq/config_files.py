"""Where the config files are. Light enough for `--help`."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel has them inside the package, a checkout beside it.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"

GROUPS = ("algo", "env", "preset", "experiment")
PARTS = ("algo.head", "algo.mixer")
"""Groups within an algorithm, which `algo.mixer=NAME` and the like replace."""


def choices(group: str) -> list[str]:
    return sorted(path.stem for path in (CONFIGS / group.replace(".", "/")).glob("*.yaml"))
