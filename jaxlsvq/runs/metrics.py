"""`metrics.jsonl`: the record of a run, one line for each member at each point."""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import numpy as np

from jaxlsvq.errors import UserError
from jaxlsvq.training.evaluation import Scores
from jaxlsvq.training.iteration import Tally
from jaxlsvq.training.rollout import BROKEN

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
    with path.open(encoding="utf-8-sig") as file:
        try:
            yield from map(json.loads, file)
        except ValueError as error:
            raise UserError(f"{path} is damaged: {error}") from error


def training_metrics(tally: Tally, member: int, has_wins: bool) -> Line:
    """A member's means since its last line. A statistic with nothing to average is left out."""
    ratios = (tally.acting | tally.learning).items()
    means = {
        name: np.asarray(ratio.total[member] / (1 if name == BROKEN else ratio.divisor[member]))
        for name, ratio in ratios
        if ratio.divisor[member] > 0 and (has_wins or name != "train/win_rate")
    }
    if (shares := means.get("lsvq/code_use")) is not None:
        means["lsvq/perplexity"] = np.prod(shares**-shares)
    line: dict[str, np.ndarray] = {}
    for name, mean in means.items():
        line |= {f"{name}/{index}": value for index, value in enumerate(mean)} if mean.ndim else {name: mean}
    return _plain(line)


def evaluation_metrics(scores: Scores, member: int, has_wins: bool) -> Line:
    by_name = {"return": scores.earned, "episode_length": scores.length} | (
        {"win_rate": scores.won} if has_wins else {}
    )
    means = {name: np.mean(values[member], dtype=np.float64) for name, values in by_name.items()}
    return _plain(
        means | ({} if scores.broken is None else {"broken_episodes": np.sum(scores.broken[member])})
    )


def _plain(values: Mapping[str, np.ndarray | np.floating]) -> Line:
    """JSON has no NaN."""
    return {name: float(value) for name, value in values.items() if math.isfinite(value)}
