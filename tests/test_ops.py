import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import words
from scipy.stats import chisquare

from jaxlsvq.ops import trees
from jaxlsvq.ops.blend import blend
from jaxlsvq.ops.choice import distinct_below, epsilon_greedy, greedy, random_legal, uniform
from jaxlsvq.ops.quantise import kmeans, nearest_code, reseed
from jaxlsvq.ops.returns import lambda_returns


def test_lambda_returns_by_hand():
    # Two steps to a time limit, a reset, then a terminal step.
    reward, discount = jnp.array([[1.0], [2], [0], [4]]), jnp.array([[0.5], [0.5], [0], [0]])
    valid, next_value = (
        jnp.array([[True], [True], [False], [True]]),
        jnp.array([10.0, 20, 30, 40]).reshape(4, 1, 1),
    )
    returns = lambda_returns(reward, discount, valid, next_value, 0.25)[:, 0, 0]
    assert returns[jnp.array([0, 1, 3])].tolist() == [1 + 0.5 * (0.75 * 10 + 0.25 * 12), 2 + 0.5 * 20, 4]


@pytest.mark.parametrize("epsilon", [0, 0.5, 1])
def test_choices_are_legal_whatever_the_values(epsilon):
    rng = np.random.default_rng(0)
    values = rng.choice(np.float32([np.nan, np.inf, -np.inf, -1e12, 0, 1]), (20_000, 5))
    legal = rng.random(values.shape) < 0.3
    legal[np.arange(len(legal)), rng.integers(5, size=len(legal))] = True
    noise = words(1, len(legal), 2)
    noise[:100], noise[100:200] = 0, 2**32 - 1
    for action in (jax.jit(epsilon_greedy)(values, legal, epsilon, noise), jax.jit(greedy)(values, legal)):
        assert legal[np.arange(len(legal)), action].all()


def test_exploration_is_uniform_over_legal_actions():
    values, legal = (
        jnp.tile(jnp.array([1.0, 9, 2, 0]), (30_000, 1)),
        jnp.tile(jnp.array([1, 0, 1, 1], bool), (30_000, 1)),
    )
    counts = np.bincount(epsilon_greedy(values, legal, 0.3, words(0, 30_000, 2)))
    assert chisquare(counts[[0, 2, 3]], [3000, 24_000, 3000]).pvalue > 1e-3


def test_the_ends_of_the_unit_interval():
    low, high = uniform(jnp.uint32([0, 2**32 - 1]))
    assert low == 0 < high < 1
    assert random_legal(jnp.array([[0, 1, 1, 1, 0]] * 2, bool), jnp.array([low, high])).tolist() == [1, 3]


def test_samples_without_replacement_are_uniform():
    chosen = np.sort(distinct_below(jnp.int32(5), jnp.asarray(words(0, 10_000, 3))), axis=1)
    subsets, counts = np.unique(chosen, axis=0, return_counts=True)
    assert (np.diff(subsets) > 0).all()
    assert (len(subsets), subsets.max()) == (10, 4)
    assert chisquare(counts).pvalue > 1e-3


def test_kmeans_finds_clusters_despite_repeated_and_uncounted_points():
    points = jnp.array([[0.0, 0]] * 50 + [[4, 0], [6, 0], [0, 7], [0, 9], [99, 99]])
    counted = jnp.arange(55) < 54
    codes = kmeans(points, counted, reseed(points, counted, jnp.zeros((3, 2)), jnp.ones(3, bool)))
    assert sorted(codes.tolist()) == [[0, 0], [0, 8], [5, 0]]
    assert codes[nearest_code(jnp.array([3.0, 1]), codes)].tolist() == [5, 0]


def test_reseeding_moves_only_stale_codes():
    points, codes = jnp.array([[0.0], [1], [5]]), jnp.array([[-9.0], [0.5]])
    assert reseed(points, jnp.ones(3, bool), codes, jnp.array([True, False])).tolist() == [[5], [0.5]]


def test_a_sum_over_rows_is_the_same_in_turn_and_at_once(monkeypatch):
    def total():
        return trees.sum_over(
            lambda left, right: (left * right, left), jnp.arange(6).reshape(3, 2), jnp.arange(3)
        )

    for branch in ("cpu", "default"):
        monkeypatch.setattr(jax.lax, "platform_dependent", lambda chosen=branch, **each: each[chosen]())
        assert np.array(total()).tolist() == [[10, 13], [6, 9]]


@pytest.mark.parametrize(
    ("rows", "count", "outputs", "used"),
    [(7, 3, 4, 3), (203, 8, 17, 8), (203, 8, 17, 1), (96, 12, 9, 5)],
    ids=["side by side", "in blocks", "one layer takes all", "some layers take none"],
)
def test_each_row_takes_its_own_layer(rows, count, outputs, used):
    rng = np.random.default_rng(0)
    hidden, layers, slope = (
        rng.normal(size=shape) for shape in [(rows, 5), (count, 6, outputs), (rows, outputs)]
    )
    index = rng.choice(rng.permutation(count)[:used], rows)

    @jax.jit
    def with_gradients(hidden, layers):
        result, pull = jax.vjp(lambda *inputs: blend(*inputs, jnp.asarray(index)), hidden, layers)
        return result, *pull(jnp.asarray(slope))

    extended = np.pad(hidden, ((0, 0), (0, 1)), constant_values=1)
    expected = (
        np.einsum("rh,rha->ra", extended, layers[index]),
        np.einsum("ra,rha->rh", slope, layers[index, :-1]),
        np.einsum("rk,rh,ra->kha", np.eye(count)[index], extended, slope),
    )
    for ours, plain in zip(with_gradients(hidden, layers), expected, strict=True):
        np.testing.assert_allclose(ours, plain, atol=1e-4)
