"""A run folder's copy that holds only the policies."""

import shutil
import tempfile
from pathlib import Path

from jaxlsvq.errors import UserError
from jaxlsvq.runs import console
from jaxlsvq.runs.checkpoints import Checkpoints
from jaxlsvq.runs.folder import RunFolder
from jaxlsvq.runs.snapshot import POLICY


def export(run_dir: str | Path, new_dir: str | Path) -> Path:
    """The settings, the metrics, and the policy of the newest sound checkpoint. Returns the new folder."""
    source, path = RunFolder(run_dir), RunFolder(new_dir).path
    record = source.read_record()
    if path.exists():
        raise UserError(f"{path} already exists. Choose another name.")
    found = Checkpoints(source.checkpoints).restore({POLICY: None}, console.warn)
    if found is None:
        raise UserError(f"{source.path} has no checkpoint yet.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=path.parent) as scratch:
        copy = RunFolder(Path(scratch) / "run")
        Checkpoints(copy.checkpoints).save(*found)
        for file in filter(Path.exists, (source.config, source.metrics)):
            shutil.copy(file, copy.path)
        copy.write_record(record | {"exported": True})
        return copy.path.rename(path)
