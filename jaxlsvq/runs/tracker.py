"""Weights & Biases: one run for each member, in one group."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import reduce
from operator import getitem
from typing import Any

from jaxlsvq.errors import UserError
from jaxlsvq.runs.folder import RunFolder
from jaxlsvq.runs.metrics import Line
from jaxlsvq.settings import Settings
from jaxlsvq.settings.sweep import spelt


@contextmanager
def tracking(settings: Settings, folder: RunFolder) -> Iterator[Callable[[Line], None]]:
    """Gives a function that sends a line of metrics to its member's wandb run, if wandb is on."""
    if settings.wandb.mode == "disabled":
        yield lambda line: None
        return
    with ExitStack() as stack:
        runs = [
            stack.enter_context(_member_run(settings, folder, member)) for member in range(settings.members)
        ]
        yield lambda line: runs[int(line["member"])].log(line)


@contextmanager
def _member_run(settings: Settings, folder: RunFolder, member: int) -> Iterator[Any]:
    # Both are read on import. Error reports would leave the machine even in offline mode.
    os.environ["WANDB_MODE"] = settings.wandb.mode
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    seed, group = settings.seeds[member], settings.wandb.group or folder.path.name
    point, config = settings.points[member], settings.model_dump()
    for name, value in point.items():
        *sections, last = name.split(".")
        reduce(getitem, sections, config)[last] = value
    try:
        run = wandb.init(
            mode=settings.wandb.mode,
            project=settings.wandb.project,
            entity=settings.wandb.entity,
            group=group,
            name=f"{group}-seed{seed} {spelt(point)}".rstrip(),
            id=f"{folder.read_record()['id']}-{member}",
            resume="allow" if settings.wandb.mode == "online" else None,
            reinit="create_new",
            dir=folder.path,
            config=config | {"member": member, "seed": seed},
            settings=wandb.Settings(x_disable_stats=member > 0, console="off", quiet=True),
        )
    except (wandb.Error, ValueError) as error:
        raise UserError(
            f"wandb.mode={settings.wandb.mode} could not start: {error} "
            "For online runs, `wandb login` first; wandb.mode=offline needs no account."
        ) from error
    # wandb's own step only counts lines, and starts again when an offline run resumes.
    run.define_metric("*", step_metric="env_steps")
    exit_code = 1
    try:
        yield run
        exit_code = 0
    finally:
        run.finish(exit_code)
