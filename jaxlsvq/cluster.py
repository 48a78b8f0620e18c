"""Hydra's submitit launcher: one job for each program of a sweep, which resumes if it is pre-empted."""

import importlib.util
import signal
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from hydra import initialize
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import OmegaConf

from jaxlsvq.errors import UserError, match_name, reporting_errors
from jaxlsvq.jobs import Config, train_here
from jaxlsvq.runs import console, hosts
from jaxlsvq.runs.compose import parse_arguments
from jaxlsvq.runs.runner import DIVERGED

CHOICE, OPTION = "hydra/launcher", "hydra.launcher."
LAUNCHERS = {
    "submitit_local": {"timeout_min": 7 * 24 * 60},
    "submitit_slurm": {"max_num_timeout": 100},
}
"""Our defaults, without which a run would end at the launcher's time limit."""

REQUEUE = signal.SIGUSR2
"""What submitit has Slurm send before a time-out or a pre-emption."""


def train_on_cluster(config: Config, launcher_words: Sequence[str], distributed: bool) -> int:
    """Submit the jobs and wait for them. Returns the exit status."""
    logs = config.folder.path / "launcher"
    # Hydra would take a `${` or a comma in the path as its own.
    OmegaConf.register_new_resolver("jaxlsvq_logs", lambda: str(logs), replace=True)
    overrides = [*_launcher(launcher_words), "hydra.sweep.dir=${jaxlsvq_logs:}", "hydra.output_subdir=null"]
    overrides.append(f"+program=range({len(config.runs)})")
    again = config.command(*["--distributed"] * distributed, *launcher_words)
    console.say(f"Submitting {len(config.runs)} job(s), with logs below {logs}.\nResume with: {again}")
    with initialize(version_base="1.3"):
        hydra: Any = GlobalHydra.instance().hydra
        try:
            (ended,) = hydra.multirun(None, partial(_job, config, distributed), overrides, False)
        except (HydraException, RuntimeError) as error:
            raise UserError(f"the launcher failed: {error}") from error
    for program, job in zip(config.runs, ended, strict=True):
        if job.return_value not in (0, DIVERGED):
            raise UserError(
                f"{config.folder.path / program} did not finish. Its log, below {logs}, says why."
            )
    return max(job.return_value for job in ended)


def _launcher(words: Sequence[str]) -> list[str]:
    given = parse_arguments(words)
    if CHOICE not in given or any(not name.startswith(OPTION) for name in given.keys() - {CHOICE}):
        raise UserError(f"of Hydra's own settings, only {CHOICE}=NAME and, with it, {OPTION}NAME can be set.")
    name = match_name(CHOICE, given.pop(CHOICE), LAUNCHERS)
    if not importlib.util.find_spec("submitit"):
        raise UserError(f"{CHOICE}={name} needs: pip install hydra-submitit-launcher")
    defaults = {OPTION + key: value for key, value in {"name": "jaxlsvq", **LAUNCHERS[name]}.items()}
    return [f"{key}={value}" for key, value in ({CHOICE: name} | defaults | given).items()]


def _job(config: Config, distributed: bool, chosen: Any) -> int:
    """Submitit requeues a job as soon as it is told to, so that has to wait until the run is saved."""
    name, told = list(config.runs)[chosen.program], []

    def save_first(number: int, _: object) -> None:
        told.append(number)
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    requeue = signal.signal(REQUEUE, save_first)
    if distributed:
        hosts.join(None, None, None)
    own, status = config._replace(runs={name: config.runs[name]}), 128 + signal.SIGTERM
    # Slurm sends SIGTERM some time before it pre-empts. A job that ended then would count as finished.
    while status == 128 + signal.SIGTERM and not told:
        status = reporting_errors(lambda: train_here(own, time.monotonic()))
    signal.signal(REQUEUE, requeue)
    if told and status > 128:
        signal.raise_signal(REQUEUE)
    return status
