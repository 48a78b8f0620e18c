"""`metrics.jsonl`: the record of a run, one line for each member at each point."""

import json
import os
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from jaxlsvq.errors import UserError

Line = dict[str, float]


class MetricsFile:
    """A checkpoint records the count of lines, and a resume cuts the file back to it. So each stands once."""

    def __init__(self, path: Path, keep: int, warn: Callable[[str], None]) -> None:
        self.path = path
        path.touch()
        with path.open("r+b") as file:
            lengths = [len(line) for line in islice(file, keep) if line.endswith(b"\n")]
            file.truncate(sum(lengths))
        self.count = len(lengths)
        if self.count < keep:
            warn(f"{path} has lost {keep - self.count} of its lines, which the run will not write again.")

    def append(self, lines: list[Line]) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)
        self.count += len(lines)

    def synced_count(self) -> int:
        with self.path.open("ab") as file:
            os.fsync(file.fileno())
        return self.count


def read_lines(path: Path) -> Iterator[Line]:
    """A live run may be half-way through its last line, which is then left out."""
    with path.open(encoding="utf-8-sig") as file:
        try:
            yield from (json.loads(text) for text in file if text.endswith(("}", "\n")))
        except ValueError as error:
            raise UserError(f"{path} is damaged: {error}") from error
