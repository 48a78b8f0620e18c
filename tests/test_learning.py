"""Every algorithm learns with the shipped settings. test_contract.py has the quick checks of learning."""

import json

import numpy as np
import pytest
from helpers import ALGOS, program_of, read_metrics, run, toy

pytestmark = pytest.mark.slow

WITH_PRELUDES = ("lsvq_qmix_pt", "rode")
SLOW_ON_PARTICLES = ("dave", "lsvq_dave", "roma")
WEAK_IN_BATTLE = ("maddpg", "lsvq_maddpg", "facmac_nonmono")


def final_scores(*settings):
    program = program_of(*settings)
    state = program.chunk(program.init(), program.settings.total_steps, 10**6)
    return program.evaluate(state.weights.average, np.asarray(state.env_steps))


@pytest.mark.parametrize(("algo", "payoff"), [("qmix", 8), ("lsvq_qmix", 8), ("vdn", 7)])
def test_the_two_step_game(algo, payoff):
    scores = final_scores(
        f"algo={algo}", toy("TwoStep"), "epsilon.end=1 total_steps=5e4 num_seeds=2 eval.episodes=2"
    )
    assert (scores.earned == payoff).all()


@pytest.mark.parametrize("algo", [algo for algo in ALGOS if algo != "igm_free_qmix"])
@pytest.mark.parametrize(
    ("settings", "steps", "score", "mark"),
    [("env=smax env.map=3m", 400_000, "eval/win_rate", 0.6), ("env=mpe", 300_000, "eval/return", -20)],
)
def test_shipped_settings_learn(algo, settings, steps, score, mark, run_dir):
    steps += 50_000 * (algo in WITH_PRELUDES)
    if algo in WEAK_IN_BATTLE and score == "eval/win_rate":
        mark = 0.2  # Random play wins nothing.
    if algo in SLOW_ON_PARTICLES and score == "eval/return":
        steps *= 2  # They linger near the mark.
    if (algo, score) == ("qtran", "eval/return"):
        mark = -22  # It stalls near -20, where the others go on. Random play gets -27.
    run("train", f"algo={algo}", *settings.split(), f"total_steps={steps}", f"run_dir={run_dir}")
    assert read_metrics(run_dir)[-1][score] > mark


@pytest.mark.parametrize(
    ("algo", "mark"), [("maddpg", 100), ("lsvq_maddpg", 100), ("facmac", 100), ("mappo", 30)]
)
def test_predators_learn_to_catch(algo, mark):
    assert final_scores(f"algo={algo} env=predator_prey").earned.mean() > mark


@pytest.mark.parametrize(
    ("settings", "best", "seeds"),
    [
        ("algo=dave env=matrix env.k=7.5", 8, 8),
        ("algo=lsvq_dave env=matrix env.game=II env.k=100", 10, 8),
        ("algo=dave env=matrix_multistep", 13, 6),
        ("algo=qtran env=matrix env.k=6", 8, 8),
        ("algo=cw_qmix env=matrix env.k=6", 8, 8),
    ],
)
def test_games_that_a_monotonic_mixer_cannot_represent(settings, best, seeds):
    assert (final_scores(settings, "num_seeds=8").earned[:, 0] == best).sum() >= seeds


def test_the_papers_preset_learns(run_dir):
    run("train", "preset=paper", "env.map=3m", "total_steps=1e5", f"run_dir={run_dir}")
    assert read_metrics(run_dir)[-1]["eval/return"] > 0.7


def test_a_policy_scores_the_same_on_jaxmarls_simulator(run_dir):
    run("train", "env.map=3m", "env.engine=jaxmarl", "total_steps=2e5", f"run_dir={run_dir}")
    ours, theirs = (
        json.loads(run("evaluate", run_dir, "--json", "--episodes=4000", f"env.engine={engine}").stdout)
        for engine in ("native", "jaxmarl")
    )
    assert ours["return"] > 0.7
    assert ours == pytest.approx(theirs, abs=0.05, rel=0.02)
