"""What a person watching a run sees. Results go to standard output, and all else to standard error."""

import re
import sys
import threading
import time
from collections.abc import Sequence
from statistics import mean, stdev

from tqdm import tqdm

from jaxlsvq.runs.metrics import Line

PLAIN_EVERY_S = 10
COLLAPSED_PERPLEXITY = 2
SUMMARY_COLUMNS = {
    "member": "d",
    "seed": "d",
    "env_steps": ",d",
    "episodes": ",d",
    "win_rate": ".3f",
    "return": ".3f",
    "episode_length": ".1f",
    "perplexity": ".2f",
}


class _Bar(tqdm):
    """Without tqdm's lock between processes, which Python reports as leaked when a run is killed."""


_Bar.set_lock(threading.RLock())


def say(message: str) -> None:
    _Bar.write(message, file=sys.stderr)


def warn(message: str) -> None:
    say(f"warning: {message}")


class ProgressBar:
    """The slowest member's steps, steps/s, time left and the latest score; plain lines if no terminal."""

    def __init__(self, start: int, total: int) -> None:
        self.start, self.total, self.began = start, total, time.monotonic()
        self.printed, self.score = -float("inf"), ""
        self.bar = _Bar(
            total=total,
            initial=start,
            disable=None,
            bar_format="{percentage:3.0f}% |{bar}| {desc}",
            dynamic_ncols=True,
        )

    def note_scores(self, lines: list[Line]) -> None:
        """Show the greedy score, or the exploring one until the first evaluation."""
        labels = {"eval/win_rate": "win rate {:.0%}", "eval/return": "return {:.3g}"}
        if not self.score or self.score.startswith("training"):
            labels |= {"train/win_rate": "training win rate {:.0%}", "train/return": "training return {:.3g}"}
        for name, label in labels.items():
            if values := [line[name] for line in lines if name in line]:
                self.score = label.format(mean(values))
                return

    def show(self, steps: int) -> None:
        now = time.monotonic()
        rate = (steps - self.start) / (now - self.began)
        left = tqdm.format_interval(max(self.total - steps, 0) / rate) if rate else "?"
        text = f"{steps:,}/{self.total:,} steps, {rate:,.0f} steps/s, {left} left, {self.score}".rstrip(", ")
        if not self.bar.disable:
            self.bar.n = min(steps, self.total)
            self.bar.set_description_str(text)
        elif now - self.printed >= PLAIN_EVERY_S or steps >= self.total:
            self.printed = now
            say(text)

    def close(self) -> None:
        self.bar.close()


def member_name(line: Line) -> str:
    swept = "".join(
        f", {name.removeprefix('sweep/')}={line[name]}" for name in line if name.startswith("sweep/")
    )
    return f"member {line['member']} (seed {line['seed']}{swept})"


def print_table(rows: list[Line]) -> None:
    """One row for each member, then the mean and standard deviation of the scores unless settings differ."""
    for row in rows:
        if "diverged" in row:
            print(f"{member_name(row)} diverged at {row['env_steps']:,} steps, and has no score.")
    if not (rows := [row for row in rows if "diverged" not in row]):
        return
    swept = dict.fromkeys((name for name in rows[0] if name.startswith("sweep/")), "g")
    columns = {
        name: style for name, style in SUMMARY_COLUMNS.items() if all(name in row for row in rows)
    } | swept
    table = [list(columns), *([format(row[name], style) for name, style in columns.items()] for row in rows)]
    for label, statistic in (("mean", mean), ("sd", stdev)) if len(rows) > 1 and not swept else ():
        cells = (
            format(statistic(row[name] for row in rows), style) if "f" in style else ""
            for name, style in columns.items()
        )
        table.append([label, *list(cells)[1:]])
    print("\n".join(aligned(table)))


def aligned(table: Sequence[Sequence[str]], gap: str = "  ") -> list[str]:
    """The rows as lines, with each column flush right."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [gap.join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)) for row in table]


def print_summary(last_lines: list[Line], codes: int) -> None:
    """Each member's final evaluation, with a warning if its codebook of `codes` has collapsed."""
    print_table(
        [{re.sub("^(eval|lsvq)/", "", name): value for name, value in line.items()} for line in last_lines]
    )
    for line in last_lines:
        if line.get("lsvq/perplexity", codes) < COLLAPSED_PERPLEXITY < codes:
            warn(
                f"member {line['member']} ended with a perplexity of {line['lsvq/perplexity']:.2f}, so its "
                "codebook has collapsed. algo.head.restart_below=0.005 revives unused codes."
            )
