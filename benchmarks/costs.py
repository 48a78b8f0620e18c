"""Steady steps/s and peak memory of every algorithm, with one seed, beside the arithmetic that it needs."""

import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
from jax.extend.core import Jaxpr, jaxprs_in_params

from benchmarks.common import COLD, command, markdown, parser, record_row, recorded_rows, steady_rate
from jaxlsvq.config_files import choices
from jaxlsvq.learners.protocol import Lesson
from jaxlsvq.ops import trees
from jaxlsvq.runs.compose import compose_settings
from jaxlsvq.runs.program import Program
from jaxlsvq.training import replay
from jaxlsvq.training.rollout import with_views

STEPS = {"3m": 100_000, "27m_vs_30m": 12_000}
# Only what follows a prelude is timed.
SHORT_PRELUDE = {"lsvq_qmix_pt": "algo.head.pretrain_steps=2000", "rode": "algo.embedding_steps=2000"}


def products(jaxpr: Jaxpr) -> float:
    """The floating-point operations in matrix products. A loop of unknown length counts once."""
    total = 0.0
    for step in jaxpr.eqns:
        if step.primitive.name == "dot_general":
            summed = (step.invars[0].aval.shape[axis] for axis in step.params["dimension_numbers"][0][0])  # type: ignore[attr-defined]
            total += 2 * math.prod(summed) * math.prod(step.outvars[0].aval.shape)  # type: ignore[attr-defined]
        total += step.params.get("length", 1) * sum(map(products, jaxprs_in_params(step.params)))
    return total


def learning_mflop(program: Program) -> float:
    """The products of the losses and their gradients, for each stored step."""
    settings, learner = program.settings, program.learner

    def gradients() -> list[object]:
        state, hyper = jax.tree.map(lambda leaf: leaf[0], (trees.zeros(program.shapes), program.hypers))
        chosen = jnp.zeros((1, settings.replay.batch), int)
        batch = with_views(program.env, state.weights.online, replay.take(state.ring, chosen))
        noise = jnp.zeros((settings.replay.batch, learner.lesson_noise_size), jnp.uint32)
        lesson = Lesson(state.weights.target, batch, hyper, state.env_steps, noise, lambda whole: whole)
        return [
            jax.grad(
                lambda params, stage=stage: sum(map(jnp.sum, stage.loss(params, lesson).terms.values()))
            )(state.weights.online)
            for stage in learner.main_stages
            if stage.groups
        ]

    stored = settings.rollout.envs * program.trainer.length
    return products(jax.make_jaxpr(gradients)().jaxpr) * settings.update.per_rollout / stored / 1e6


def measure(settings: str, steps: int) -> dict[str, float]:
    arguments = (
        f"{settings} total_steps={steps} log.every={steps // 6} eval.episodes=2 replay.warmup=1".split()
    )
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(
            command("train", *arguments, f"run_dir={folder}"), env=COLD, stdout=sys.stderr
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise subprocess.CalledProcessError(status, process.args)
        rate = steady_rate(Path(folder))
    return {
        "steps_per_s": rate,
        "peak_gb": usage.ru_maxrss * 1024 / 1e9,  # Linux counts KiB.
        "mflop_per_step": learning_mflop(Program(compose_settings(arguments))),
    }


def cells(row: dict[str, float]) -> list[str]:
    """Steps/s, GFLOP/s and GB."""
    rate, mflop = row["steps_per_s"], row["mflop_per_step"]
    return [f"{float(f'{rate:.3g}'):,.0f}", f"{rate * mflop / 1e3:.0f}", f"{row['peak_gb']:.1f}"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--algos", nargs="*", choices=choices("algo"), default=choices("algo"))
    arguments.add_argument("--maps", nargs="+", choices=STEPS, default=list(STEPS))
    options = arguments.parse_args()
    for algo in options.algos:
        for map_name in options.maps:
            settings = f"algo={algo} env.map={map_name} {SHORT_PRELUDE.get(algo, '')}"
            record_row("costs", f"{algo} {map_name}", measure(settings, STEPS[map_name]))
    rows: dict[str, dict[str, list[str]]] = {}
    for label, row in recorded_rows("costs").items():
        algo, map_name = label.split()
        rows.setdefault(f"`{algo}`", {})[map_name] = cells(row)
    head = [title for name in STEPS for title in (f"{name}: steps/s", "GFLOP/s", "GB")]
    body = [
        [algo, *(cell for name in STEPS for cell in row.get(name, [""] * 3))] for algo, row in rows.items()
    ]
    print(markdown([["", *head], *body]))


if __name__ == "__main__":
    main()
