"""Run one of JaxMARL's own trainers from a checkout, unchanged, printing what it logs as JSON lines.

Usage: python -m benchmarks.peer CHECKOUT JOB SETTINGS_JSON
"""

import json
import runpy
import sys
from pathlib import Path
from typing import Any

import jax
import numpy as np
import wandb
from omegaconf import OmegaConf

from jaxlsvq.envs.jaxmarl_tasks import import_jaxmarl
from jaxlsvq.ops.trees import size_in_bytes

JOBS = {
    "ippo": ("IPPO/ippo_rnn_smax.py", "IPPO/config/ippo_rnn_smax.yaml"),
    "mappo": ("MAPPO/mappo_rnn_smax.py", "MAPPO/config/mappo_homogenous_rnn_smax.yaml"),
    "qmix": ("QLearning/qmix_rnn.py", "QLearning/config/alg/ql_rnn_smax.yaml"),
    "qmix_mpe": ("QLearning/qmix_rnn.py", "QLearning/config/alg/ql_rnn_mpe.yaml"),
    "qmix_replay": ("QLearning/qmix_rnn.py", "QLearning/config/alg/ql_rnn_smax.yaml"),
}


def main(checkout: str, job: str, overrides: str) -> None:
    import_jaxmarl()
    output, sys.stdout = sys.stdout, sys.stderr

    def log(metrics: dict[str, Any]) -> None:
        print(
            json.dumps({name: float(np.asarray(value)) for name, value in metrics.items()}),
            file=output,
            flush=True,
        )

    # Its trainers report through this function alone. wandb itself is never started.
    wandb.log = log  # type: ignore[assignment]
    script, config_file = (Path(checkout) / "baselines" / name for name in JOBS[job])
    shipped: Any = OmegaConf.to_container(OmegaConf.load(config_file))
    config = {"NUM_SEEDS": 1, "SEED": 0, **shipped, "WANDB_MODE": "offline", **json.loads(overrides)}
    trainer = runpy.run_path(str(script))
    arguments = () if job in ("ippo", "mappo") else (trainer["env_from_config"](config)[0],)
    train = jax.jit(jax.vmap(trainer["make_train"](config, *arguments)))
    keys = jax.random.split(jax.random.PRNGKey(config["SEED"]), config["NUM_SEEDS"])
    if job == "qmix_replay":
        stored = jax.eval_shape(train, keys)["runner_state"][1].experience
        log({"bytes": size_in_bytes(stored), "steps": stored.rewards["__all__"].size})
    else:
        jax.block_until_ready(train(keys))
        jax.effects_barrier()


if __name__ == "__main__":
    main(*sys.argv[1:])
