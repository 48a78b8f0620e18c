"""Drawing joint actions, and the mixers that score them."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import SMALL, program_of, settings_of, words
from scipy import stats

from jaxlsvq.mixers import make_mixer
from jaxlsvq.ops.choice import greedy
from jaxlsvq.ops.sampling import Sample, log_policy, select_by, thresholds
from jaxlsvq.types import View


def test_draws_follow_the_product_of_the_policies_and_are_independent():
    chances = np.float32([[0.5, 0, 0.3, 0.2], [0, 0.9, 0.1, 0]])
    # Neighbouring words are the hardest case for a hash.
    sample = Sample(thresholds(chances, chances > 0), jnp.uint32([0, 1]), 50_000)
    first, second = np.asarray(sample.actions(jnp.arange(sample.size))).T
    for pair, expected in [
        ((first, second), np.outer(*chances)),
        ((first[::2], first[1::2]), np.outer(chances[0], chances[0])),
    ]:
        counts = np.bincount(4 * pair[0] + pair[1], minlength=16).reshape(4, 4)
        assert not counts[expected == 0].any()
        assert (
            stats.chisquare(
                counts[expected > 0], counts.sum() * expected[expected > 0], sum_check=False
            ).pvalue
            > 0.01
        )


@pytest.mark.parametrize("scale", [1, 1e4, -1e30, np.inf, np.nan])
def test_no_draw_is_illegal(scale):
    rng = np.random.default_rng(0)
    legal = (rng.random((500, 9)) < 0.3) | (np.arange(9) == rng.integers(9, size=(500, 1)))
    starts = thresholds(jnp.exp(log_policy(np.float32(scale * rng.normal(size=legal.shape)), legal)), legal)
    noise = np.concatenate(
        [words(0, 50, 500), np.zeros((1, 500), np.uint32), np.full((1, 500), 2**32 - 1, np.uint32)]
    )
    assert legal[np.arange(500), select_by(starts, jnp.asarray(noise))].all()


@pytest.mark.parametrize("size", [1, 32, 33, 100])
def test_the_mean_and_the_best_are_those_of_exactly_the_draws(size):
    legal = np.ones((40, 3, 10), bool)
    sample = Sample(thresholds(legal / 10, legal), jnp.asarray(words(1, 40, 3)), size)

    def score(actions):
        return actions @ np.float32([100, 10, 1])

    scores = np.asarray(score(sample.actions(jnp.arange(size)[:, None])))
    np.testing.assert_array_equal(score(sample.best(score)), scores.max(axis=0))
    mean = sample.mean(lambda actions: score(actions)[..., None])
    np.testing.assert_allclose(mean[:, 0], scores.mean(axis=0), rtol=1e-5)


def test_memory_does_not_grow_with_the_number_of_draws():
    few, many = (
        program_of(f"algo=dave env.map=3m algo.samples={count} algo.novelty.start=0.5", SMALL)
        for count in (64, 64_000)
    )
    assert few.learner.scratch_size == many.learner.scratch_size
    lowered = [each.lower("chunk").as_text() for each in (few, many)]
    shapes = [set(re.findall(r"tensor<[^>]*>", text)) for text in lowered]
    assert shapes[0] == shapes[1]


def test_without_novelty_no_exploration_is_compiled():
    for start, explores in [(0, False), (0.5, True)]:
        program = program_of(f"algo=dave env=matrix algo.novelty.start={start} algo.novelty.code_width=37")
        assert ("auto_encoder" in program.shapes.weights.online) == explores
        assert ("x37xf32" in program.lower("chunk").as_text()) == explores


def scored_everywhere(name):
    """(each agent's best action, Q_tot of the nine joint actions, those actions), for random weights."""
    rng, mixer = np.random.default_rng(0), make_mixer(settings_of(f"algo=qmix algo.mixer={name}").algo.mixer)
    values, state = np.float32(rng.normal(size=(300, 2, 3))), np.float32(rng.normal(size=(300, 6)))
    view = View(None, np.ones(values.shape, bool), state, np.ones((300, 2), bool))
    actions = np.broadcast_to(np.indices((3, 3)).reshape(2, 9).T[:, None], (9, 300, 2))
    scores = jax.jit(lambda: mixer.scorer(mixer.init(jax.random.key(0), view), values, view)(actions))()
    return greedy(values, view.legal), scores[..., 0], actions


@pytest.mark.parametrize(
    ("name", "igm"), [("vdn", True), ("qmix", True), ("qplex", True), ("free_qmix", False), ("dense", False)]
)
def test_which_mixers_make_the_agents_best_actions_the_teams(name, igm):
    own_best, scores, actions = scored_everywhere(name)
    assert (actions[scores.argmax(axis=0), 0] == own_best).all() == igm
