"""What several command lines share."""

import argparse
import textwrap
from collections.abc import Collection
from pathlib import Path

from jaxlsvq.config_files import GROUPS, SUBGROUPS, choices
from jaxlsvq.errors import UserError

PICTURES = (".png", ".pdf", ".svg")


def command_parser(command: str, description: str | None, examples: str = "") -> argparse.ArgumentParser:
    """Its help ends with the algorithms, environments and experiments."""
    listing = "\n".join(
        textwrap.fill(
            " ".join(choices(group)), 100, initial_indent=f"  {group + '=':13}", subsequent_indent=" " * 15
        )
        for group in (*GROUPS, *SUBGROUPS)
    )
    return argparse.ArgumentParser(
        f"python -m jaxlsvq.{command}",
        description=description,
        epilog=f"{examples}\nwhat train can run:\n{listing}".lstrip(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def run_parser(command: str, description: str | None) -> argparse.ArgumentParser:
    """For a command that plays a run's policy."""
    parser = command_parser(command, description)
    parser.add_argument("run_dir", metavar="RUN_DIR")
    parser.add_argument(
        "settings", nargs="*", default=[], metavar="env.NAME=VALUE", help="such as env.engine=jaxmarl"
    )
    return parser


def episode_parser(command: str, description: str | None, out: str) -> argparse.ArgumentParser:
    """For a command that draws one member's episode."""
    parser = run_parser(command, description)
    parser.add_argument("--out", metavar="FILE", default=out, help=f"default: {out}")
    parser.add_argument("--member", metavar="N", type=_index, default=0, help="default: 0")
    parser.add_argument(
        "--episode", metavar="N", type=_index, default=0, help="of those that evaluate plays; default: 0"
    )
    return parser


def destination(option: str, name: str, suffixes: Collection[str]) -> Path:
    """The file to write, in a folder that now exists."""
    path = Path(name).expanduser()
    if path.suffix.lower() not in suffixes:
        raise UserError(f"{option} {name} should end in one of {', '.join(suffixes)}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _index(text: str) -> int:
    if not (text.isdecimal() and int(text) < 10**6):
        raise argparse.ArgumentTypeError(f"{text} should be a whole number from 0 to 999999")
    return int(text)
