"""The package as a user installs it, on each Python that it claims and at both ends of its version ranges."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent
UV = [sys.executable, "-m", "uv", "--quiet"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("python", "resolution", "source"),
    [("3.14", "lowest-direct", "git"), ("3.15", "highest", "wheel")],
)
def test_the_main_job_runs_outside_the_checkout(tmp_path, python, resolution, source):
    interpreter = shutil.which(f"python{python}")
    assert interpreter, f"the install matrix needs python{python} on PATH"
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONPATH", "JAX_"))}
    clean["JAX_ENABLE_COMPILATION_CACHE"] = "false"

    def call(*arguments):
        return subprocess.check_output(arguments, cwd=tmp_path, env=clean, text=True)

    call(*UV, "venv", "--python", interpreter, "venv")
    if source == "wheel":
        call(*UV, "build", "--python", interpreter, "--out-dir", "dist", CHECKOUT)
    package = next(tmp_path.glob("dist/*.whl")) if source == "wheel" else f"git+{CHECKOUT.as_uri()}"
    lowest = ["-r", CHECKOUT / "pyproject.toml"] if resolution == "lowest-direct" else []
    call(*UV, "pip", "install", "--python", "venv", f"--resolution={resolution}", package, *lowest)

    assert "smax_mmm2" in call("venv/bin/jaxlsvq", "train", "--help")
    call(
        "venv/bin/python",
        "-m",
        "jaxlsvq.train",
        "+experiment=smax_mmm2",
        "total_steps=1e4",
        "eval.episodes=4",
    )
    (run_dir,) = (tmp_path / "runs").iterdir()
    rows = call("venv/bin/jaxlsvq", "evaluate", run_dir, "--json").splitlines()
    assert [json.loads(row)["episodes"] for row in rows] == [4, 4]
    tracked = "wandb.mode=offline", "log.tensorboard=true"
    call("venv/bin/jaxlsvq", "train", "algo=vdn", "env=mpe", "total_steps=1e3", *tracked)
    call("venv/bin/python", "-c", "from jaxlsvq.runs.tracker import workspace; workspace('team', 'project')")
    assert "walkers met" in call("venv/bin/python", CHECKOUT / "examples" / "study.py", "study")
