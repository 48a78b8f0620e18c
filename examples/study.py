"""The Python API from end to end. In this folder: python study.py RUN_DIR"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
from my_parts import WeightedSum
from my_task import Meeting

from jaxlsvq import api

TASK = {"env": "jaxmarl", "env.id": Meeting}


def main(run_dir: Path) -> None:
    print(api.check_env(TASK))
    config = api.configure(
        TASK,
        {"algo.mixer": WeightedSum},
        algo="qmix",
        sweep={"lr": [1e-3, 3e-3]},
        total_steps=6e4,
        run_dir=run_dir,
    )
    folder = api.train(config)
    print(api.metrics(folder).groupby("sweep/lr")["eval/win_rate"].last())

    team, task = api.load_policy(api.export(folder, f"{folder}-policy"), member=1), Meeting()
    (obs, places), memory = task.reset(jax.random.key(0)), None
    for _ in range(task.max_steps):
        masks = task.get_avail_actions(places)
        seen, legal = (jnp.stack([each[agent] for agent in task.agents]) for each in (obs, masks))
        action, memory = team.act(seen, legal, memory)
        obs, places, _, dones, _ = task.step_env(
            jax.random.key(0), places, dict(zip(task.agents, action, strict=True))
        )
        if dones["__all__"]:
            print(f"The walkers met in cell {places[0]}.")
            break


if __name__ == "__main__":
    main(Path(sys.argv[1]))
