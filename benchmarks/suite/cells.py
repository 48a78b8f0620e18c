"""A cell of a table: one method on one task, and the small file that each of its seeds leaves."""

import json
import re
import subprocess
import sys
import zlib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.common import RESULTS, command, machine, metrics, scores
from jaxlsvq.envs import make_env
from jaxlsvq.envs.battle.maps import STOCK_MAPS
from jaxlsvq.runs.compose import compose_settings
from jaxlsvq.runs.folder import FREE_TO_CHANGE
from jaxlsvq.runs.metrics import Line
from jaxlsvq.runs.runner import DIVERGED

KEPT = RESULTS / "suite"
RUNS = Path("runs/suite")
EPISODES, EVALUATIONS = 1000, 25

type Result = dict[str, Any]
"""What is kept of one seed."""


class Cell(NamedTuple):
    """`task` and `method` are settings. With no `steps`, the budget is the task's own."""

    task: str
    method: str
    steps: int | None
    seeds: int = 4

    @property
    def settings(self) -> list[str]:
        budget = [f"total_steps={self.steps}"] if self.steps else []
        return [*self.task.split(), *self.method.split(), *budget]

    @property
    def place(self) -> Path:
        parts = self.task, f"{self.method} {self.steps or ''}"
        return Path(*("-".join(re.findall(r"[\w.]+", part)) for part in parts))


@cache
def fingerprint(cell: Cell) -> str:
    """It changes with any setting that affects learning, and with the task's rules."""
    settings = compose_settings(cell.settings)
    learning = settings.model_dump(mode="json", exclude=FREE_TO_CHANGE | {"seed": True, "num_seeds": True})
    described = json.dumps(
        [learning, settings.total_steps, make_env(settings.env).spec.version], sort_keys=True
    )
    return f"{zlib.crc32(described.encode()):08x}"


def finished(cell: Cell) -> dict[int, Result]:
    """By seed, the results that the settings of this checkout would give."""
    files = {seed: KEPT / cell.place / f"seed{seed}.json" for seed in range(cell.seeds)}
    kept = {seed: json.loads(path.read_bytes()) for seed, path in files.items() if path.exists()}
    return {seed: result for seed, result in kept.items() if result["fingerprint"] == fingerprint(cell)}


def complete(cell: Cell) -> None:
    """Train and score the seeds from the first that has no result. A run that was stopped resumes."""
    first = min(set(range(cell.seeds)) - finished(cell).keys(), default=None)
    if first is None:
        return
    settings = compose_settings(cell.settings)
    folder = RUNS / cell.place / f"{fingerprint(cell)}-seeds-{first}-{cell.seeds - 1}"
    every = settings.total_steps // EVALUATIONS
    own = f"seed={first} num_seeds={cell.seeds - first} eval.every={every} log.every={every} run_dir={folder}"
    training = subprocess.run(command("train", *cell.settings, *own.split()), stdout=sys.stderr)
    if training.returncode != DIVERGED:
        training.check_returncode()

    finals = {"final": scores(folder, EPISODES)}
    if getattr(settings.env, "map", None) in STOCK_MAPS:
        finals["final_on_jaxmarl"] = scores(folder, EPISODES, "env.engine=jaxmarl")
    (KEPT / cell.place).mkdir(parents=True, exist_ok=True)
    logged, metric = metrics(folder), "win_rate" if make_env(settings.env).spec.has_wins else "return"
    origin: Result = {"settings": " ".join(cell.settings), "steps": settings.total_steps, "metric": metric}
    origin |= {"fingerprint": fingerprint(cell), "machine": machine()}
    for member, final in enumerate(finals["final"]):
        # A seed that diverged has no score.
        result = origin | {name: rows[member].get(metric) for name, rows in finals.items()}
        result |= _history([line for line in logged if line["member"] == member], f"eval/{metric}")
        path = KEPT / cell.place / f"seed{final['seed']}.json"
        path.with_suffix(".part").write_text(json.dumps(result) + "\n", encoding="utf-8")
        path.with_suffix(".part").replace(path)


def _history(lines: list[Line], metric: str) -> Result:
    """The curve, and the subtasks of the last stretch of training."""
    return {
        "minutes": round(lines[-1]["wall_s"] / 60, 1),
        "switch_rate": lines[-1].get("lsvq/switch_rate"),
        "perplexity": lines[-1].get("lsvq/perplexity"),
        "curve": [[line["env_steps"], round(line[metric], 3)] for line in lines if metric in line],
    }
