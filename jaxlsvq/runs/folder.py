"""A run's folder: who owns it, and which settings it was made with."""

import json
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from jaxlsvq.config_files import read_yaml
from jaxlsvq.errors import UserError
from jaxlsvq.runs.metrics import Line, read_lines
from jaxlsvq.settings import Settings, flatten
from jaxlsvq.settings.host import WorkerSettings

FORMAT = 1
PACKAGES = ("jaxlsvq", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "jaxmarl", "numpy")
FREE_TO_CHANGE: dict[str, Any] = {
    **dict.fromkeys(("total_steps", "run_dir", "eval", "log", "checkpoint", "wandb"), True),
    "env": set(WorkerSettings.model_fields),
}
"""Settings that have no effect on what is learnt in any given step."""


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()
        self.config = self.path / "config.yaml"
        self.record = self.path / "run.json"
        self.metrics = self.path / "metrics.jsonl"
        self.checkpoints = self.path / "checkpoints"
        self.tensorboard = self.path / "tensorboard"

    @classmethod
    def for_run(cls, settings: Settings, title: str | None = None) -> "RunFolder":
        """The folder that the settings name, or one under `runs/` that no other run will pick."""
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(4)}"
        title = title or f"{settings.algo.name}-{settings.env.name}"
        return cls(settings.run_dir or f"runs/{title}-{stamp}")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder against other trainers. The system lets go of it however the process ends."""
        if self.path.is_file():
            raise UserError(f"run_dir={self.path} is a file, not a folder.")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.path / ".lock", blocking=False).acquire()
        except Timeout:
            raise UserError(
                f"{self.path} is in use by another run. Stop that one, or choose another run_dir."
            ) from None
        with held:
            yield

    def read_record(self) -> dict[str, Any]:
        if not self.record.is_file():
            raise UserError(f"{self.path} is not a run folder: it has no run.json.")
        record = read_yaml(self.record)
        if record.get("format") != FORMAT:
            raise UserError(
                f"{self.record} has format {record.get('format')}, and this jaxlsvq reads format {FORMAT}."
            )
        return record

    def read_config(self) -> dict[str, Any]:
        self.read_record()
        return read_yaml(self.config)

    def lines(self) -> Iterator[Line]:
        return read_lines(self.metrics) if self.metrics.exists() else iter(())

    def refuse_changes(self, saved: Settings, settings: Settings, env_version: str) -> None:
        """A resume must be the same experiment."""
        before, now = (flatten(each.model_dump(exclude=FREE_TO_CHANGE)) for each in (saved, settings))
        before["the environment's version"], now["the environment's version"] = (
            self.read_record().get("env_version"),
            env_version,
        )
        changes = [
            f"{name} (was {before.get(name, 'unset')}, now {now.get(name, 'unset')})"
            for name in before | now
            if before.get(name) != now.get(name)
        ]
        if changes:
            raise UserError(
                f"{self.path} holds a run with other settings: {', '.join(changes)}. "
                "Restore them to resume it, or choose another run_dir."
            )

    def claim(self, env_version: str, devices: list[str]) -> None:
        """Mark the folder as a run's, unless it is already. Someone else's files are never overwritten."""
        if self.record.exists():
            if self.read_record().get("exported"):
                raise UserError(f"{self.path} is an export, which cannot train. Choose another run_dir.")
            return
        for taken in filter(Path.exists, (self.config, self.metrics, self.checkpoints)):
            raise UserError(f"{self.path} has {taken.name} but is not a run folder. Choose another run_dir.")
        record = {
            "format": FORMAT,
            "id": secrets.token_hex(8),
            "env_version": env_version,
            "packages": {name: version(name) for name in PACKAGES},
            "devices": devices,
        }
        self.write_record(record)

    def write_record(self, record: dict[str, Any]) -> None:
        _write_whole(self.record, json.dumps(record, indent=2) + "\n")

    def write_config(self, settings: Settings) -> None:
        _write_whole(self.config, as_yaml(settings.model_copy(update={"run_dir": str(self.path)})))


def as_yaml(settings: Settings) -> str:
    return yaml.safe_dump(settings.model_dump(), sort_keys=False)


def _write_whole(path: Path, text: str) -> None:
    """The file is either as it was or complete, whenever the process dies."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
