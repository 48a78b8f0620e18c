"""Where the config files are, and how a YAML file is read. Light enough for `--help`."""

from pathlib import Path
from typing import Any

import yaml

from jaxlsvq.errors import UserError

_PACKAGE = Path(__file__).resolve().parent
# A wheel has them inside the package, a checkout beside it.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"

GROUPS = ("algo", "env", "preset", "experiment")
SUBGROUPS = ("algo.head", "algo.mixer")
"""Groups within an algorithm, which `algo.mixer=NAME` and the like replace."""


def choices(group: str) -> list[str]:
    return sorted(path.stem for path in (CONFIGS / group.replace(".", "/")).glob("*.yaml"))


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would keep the last of two equal keys without a word."""
        names: set[str] = set()
        for key, _ in node.value:
            if str(key.value) in names:
                raise yaml.MarkedYAMLError(problem=f"{key.value} stands twice", problem_mark=key.start_mark)
            names.add(str(key.value))
        return super().construct_mapping(node, deep)


# Integers are decimal. YAML would read 010 as 8, and 1:30 as 90.
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML or JSON file."""
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{path} is damaged: {error}") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} is damaged: it holds no settings.")
    return content
