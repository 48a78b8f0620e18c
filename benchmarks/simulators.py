"""Learning on the real simulators, with default settings and one seed a run. Other recorded rows are kept."""

from contextlib import closing
from statistics import mean

import numpy as np

from benchmarks.common import metrics, parser, record_row, scores, trained
from jaxlsvq.host.mamujoco import Body

EPISODES = 100
JOBS = {
    "football": "algo=lsvq_qmix env=grf env.scenario=pass_and_shoot_with_keeper",
    "hopper": "algo=dave env=mamujoco env.task=Hopper",
    "half_cheetah": "algo=dave env=mamujoco env.task=HalfCheetah",
    "humanoid": "algo=dave env=mamujoco env.task=Humanoid",
    "smaclite_2s3z": "algo=lsvq_qmix env=smaclite env.map=2s3z",
    "smaclite_mmm2": "algo=lsvq_qmix env=smaclite env.map=MMM2",
}


def standing_still(task: str) -> float:
    """The mean return with no torque."""
    returns = []
    with closing(Body(task, bins=None, depth=0, max_steps=None)) as body:
        for seed in range(10):
            moment, earned = body.reset(seed), 0.0
            while not (moment.terminated or moment.truncated):
                moment = body.step(np.zeros(body.legal.shape))
                earned += moment.reward
            returns.append(earned)
    return mean(returns)


def measure(*settings: str) -> dict[str, object]:
    with trained(*settings) as folder:
        lines, (final,) = metrics(folder), scores(folder, EPISODES)
    score = "eval/win_rate" if "win_rate" in final else "eval/return"
    curve = {line["env_steps"]: round(line[score], 3) for line in lines if score in line}
    return {**final, "minutes": lines[-1]["wall_s"] / 60, score: curve}


def main() -> None:
    arguments = parser(__doc__, seeds=(0, 1))
    arguments.add_argument("job", choices=JOBS)
    arguments.add_argument("settings", nargs="*", help="such as env.python=PATH or total_steps=1e5")
    options = arguments.parse_args()
    job, given = JOBS[options.job], [each for each in options.settings if not each.startswith("env.python=")]
    still = {"standing_still": standing_still(job.rpartition("=")[2])} if "mamujoco" in job else {}
    for seed in options.seeds:
        row = measure(*job.split(), *options.settings, f"seed={seed}")
        record_row("simulators", f"{options.job} {seed}", {"settings": given} | row | still)


if __name__ == "__main__":
    main()
