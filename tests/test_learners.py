"""The update, Q-learning's targets and the LSVQ head."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import reference
from helpers import BATTLE, CHASE, Rig, assert_trees_close, battle_batch, chase_batch, toy, words
from jax.flatten_util import ravel_pytree
from scipy.stats import entropy

from jaxlsvq.ops.choice import greedy
from jaxlsvq.runs.means import training_metrics
from jaxlsvq.training.iteration import Tally
from jaxlsvq.training.optimisers import make_optimiser
from jaxlsvq.training.rollout import collect, noise_width, with_views
from jaxlsvq.training.update import init_weights, refit


@pytest.fixture
def batch():
    return battle_batch()


def mean_terms(rig, params, target, batch):
    return rig.mean_terms(params, rig.lesson(batch, target))


def test_each_lsvq_term_trains_only_its_own_networks(batch):
    rig = Rig("algo=lsvq_qmix algo.head.copy_to_target=false algo.head.unit_codes=true", BATTLE)
    gradients = jax.jit(jax.jacrev(lambda params: mean_terms(rig, params, rig.weights(1), batch)))(rig.params)

    def reached(gradient):
        networks = {**gradient, **gradient["subtasks"], "subtasks": {}}
        return {name for name, tree in networks.items() if any(leaf.any() for leaf in jax.tree.leaves(tree))}

    assert {name: reached(gradient) for name, gradient in gradients.items()} == {
        "td": {"torso", "head", "mixer"},
        "reconstruction": {"encoder", "decoder"},
        "codebook": {"codes"},
        "commitment": {"encoder"},
    }


def test_a_shared_subtask_learner_replaces_the_targets_copy(batch):
    shared, copied = (Rig(f"algo.head.copy_to_target={flag}", BATTLE) for flag in ("false", "true"))
    target, updaters = shared.weights(1), {rig: rig.updater() for rig in (shared, copied)}

    def td(rig, target):
        weights = init_weights(rig.learner, rig.settings.update, rig.params)._replace(target=target)
        return float(updaters[rig](weights, batch)[1]["loss/td"].total)

    assert td(shared, target) == pytest.approx(td(copied, {**target, "subtasks": shared.params["subtasks"]}))
    assert td(shared, target) != pytest.approx(td(copied, target))


def test_the_papers_update_by_hand(batch):
    """PyTorch's RMSProp, a clip of 10 for each group, and a target that is copied on schedule."""
    rig = Rig("preset=paper update.target_every=2", BATTLE)
    weights = init_weights(rig.learner, rig.settings.update, rig.params)._replace(target=rig.weights(1))
    gradient = jax.device_get(
        jax.jit(jax.grad(lambda params: sum(mean_terms(rig, params, weights.target, batch).values())))(
            rig.params
        )
    )
    updated = rig.updater()
    once, _ = updated(weights, batch)
    for group in (["torso", "head", "mixer"], ["subtasks"]):
        norm = np.sqrt(sum(np.sum(leaf**2) for leaf in jax.tree.leaves([gradient[name] for name in group])))
        assert norm > 10

        def rmsprop(weight, slope, scale=10 / norm):
            return weight - 5e-4 * scale * slope / (np.sqrt(0.01 * (scale * slope) ** 2) + 1e-5)

        for name in group:
            assert_trees_close(
                once.online[name], jax.tree.map(rmsprop, rig.params[name], gradient[name]), atol=2e-5
            )
    twice, _ = updated(once, batch)
    assert_trees_close(once.target, weights.target)
    assert_trees_close(twice.target, twice.online)
    assert_trees_close(twice.average, twice.online)


def test_muon_by_hand():
    """Three Newton-Schulz steps on a torso matrix's singular values, and Adam for all other weights."""
    rig = Rig("algo=qmix update.optimiser=muon", BATTLE)
    vector, unravel = ravel_pytree(rig.params)
    gradient = rig.weights(1)
    optimiser = make_optimiser(rig.settings.update, rig.params)
    direction, _ = jax.jit(optimiser.update)(ravel_pytree(gradient)[0], optimiser.init(vector), vector)

    expected = jax.tree.map(lambda slope: slope / (abs(slope) + 1e-8), gradient)
    matrices = dict.fromkeys(("obs", "gru_input", "gru_hidden"), "params")
    for layer, part in (matrices | dict.fromkeys(("allies", "enemies"), "units")).items():
        slope, weight = (each["torso"][part][layer]["kernel"] for each in (gradient, rig.params))
        left, sizes, right = np.linalg.svd(slope / np.linalg.norm(slope), full_matrices=False)
        for _ in range(3):
            sizes = 3.4445 * sizes - 4.775 * sizes**3 + 2.0315 * sizes**5
        turned = (left * sizes) @ right * np.sqrt(max(slope.shape))
        expected["torso"][part][layer]["kernel"] = turned + 0.05 * weight
    assert_trees_close(unravel(direction), expected, atol=2e-3)


def test_replayed_values_are_the_acting_ones_and_no_episode_leaks_into_the_next():
    rig = Rig(toy("Counter"), "env.kwargs.endings=[[2,0],[3,0]] algo.width=8")
    actors = rig.gather(4, count=16, epsilon=0.0)[0]
    after, batch, _ = rig.gather(10, count=16, epsilon=0.0, actors=actors, seed=2)
    unroll, step = jax.jit(rig.learner.agent.unroll), jax.jit(rig.learner.agent.step)
    values, hidden = unroll(rig.params, batch, batch.carry), batch.carry
    np.testing.assert_array_equal(
        greedy(values, batch.seen.legal)[:-1][batch.valid], batch.action[batch.valid]
    )
    for t in range(10):
        hidden = step(rig.params, hidden, batch.seen.obs[t], batch.last_action[t], batch.first[t])
        acting = rig.learner.head.values(rig.params, hidden, batch.seen.obs[t])
        np.testing.assert_allclose(values[t], acting, atol=1e-5)
    np.testing.assert_allclose(hidden[batch.valid[-1]], after.carry[batch.valid[-1]], atol=1e-5)

    earlier = np.cumsum(batch.first, axis=0) == 0
    assert earlier.any()
    assert (batch.last_action[batch.first] == -1).all()
    changed = batch._replace(
        seen=batch.seen._replace(obs=batch.seen.obs + earlier[..., None, None]),
        last_action=np.where(earlier[..., None], 1 - batch.last_action, batch.last_action),
        carry=batch.carry + 1,
    )
    np.testing.assert_array_equal(unroll(rig.params, changed, batch.carry)[~earlier], values[~earlier])


@pytest.mark.parametrize(
    ("settings", "bootstraps"),
    [
        ("env.max_steps=2 env.bootstrap_at_limit=true", True),
        ("env.max_steps=2 env.bootstrap_at_limit=false", False),
        ("env.kwargs.endings=[[2,0]] env.max_steps=2 env.bootstrap_at_limit=true", False),
    ],
)
def test_only_a_time_limit_bootstraps_and_only_if_asked(settings, bootstraps):
    rig = Rig("algo=iql algo.gamma=0.9 algo.td_lambda=0 algo.reward_scale=1", toy("Counter"), settings)
    batch = rig.gather(4, count=1)[1]
    values = jax.jit(rig.learner.agent.unroll)(rig.params, batch, batch.carry)
    returns = jax.jit(rig.learner.returns)(values, rig.lesson(batch))
    assert batch.valid[:, 0].tolist() == [True, True, False, True]
    np.testing.assert_allclose(returns[1], 1 + 0.9 * bootstraps * values[2].max(axis=-1), rtol=1e-5)
    np.testing.assert_allclose(returns[3], 1 + 0.9 * values[4].max(axis=-1), rtol=1e-5)


def test_a_dead_agent_idles_is_still_paid_and_is_left_out_of_code_use():
    rig = Rig(
        toy("Counter"),
        "env.kwargs.endings=[[5,1]] env.kwargs.death=2 algo.gamma=1 algo.td_lambda=1 algo.reward_scale=1",
    )
    _, batch, stats = rig.gather(5, count=8, whole=True)
    assert batch.action[:2, :, 1].any()
    assert not batch.action[2:, :, 1].any()
    values = jax.jit(rig.learner.agent.unroll)(rig.params, batch, batch.carry)
    returns = jax.jit(rig.learner.returns)(values, rig.lesson(batch))
    assert returns[:, 0, 0].tolist() == [5, 4, 3, 2, 1]
    assert np.isfinite(list(jax.jit(rig.mean_terms)(rig.params, rig.lesson(batch)).values())).all()
    assert stats["lsvq/code_use"].total.sum() == stats["lsvq/code_use"].divisor == 8 * (5 + 2)


def test_subtask_statistics_match_a_count_by_hand(batch):
    rig = Rig(BATTLE)
    start = init_weights(rig.learner, rig.settings.update, rig.params)
    rig.params = jax.device_get(jax.jit(lambda weights: refit(rig.learner, weights, batch, 0))(start).online)
    _, batch, acting = rig.gather(12, count=3)
    learning = jax.jit(rig.learner.head.loss)(rig.params, batch, rig.hyper).stats
    line = training_metrics(jax.tree.map(lambda leaf: np.array([leaf]), Tally(acting, learning)), 0, True)

    subtasks = rig.params["subtasks"]
    codes = np.apply_along_axis(lambda obs: reference.code_index(subtasks, obs), -1, batch.before.obs)
    living = batch.valid[..., None] & batch.before.alive
    shares = np.bincount(codes[living], minlength=8) / living.sum()
    assert (shares > 0).sum() >= 6, "k-means should spread the codes over the data"
    assert [line[f"lsvq/code_use/{code}"] for code in range(8)] == pytest.approx(shares)
    assert line["lsvq/perplexity"] == pytest.approx(np.exp(entropy(shares)))
    assert line["lsvq/switch_rate"] == pytest.approx(
        (codes[1:] != codes[:-1])[living[1:] & living[:-1]].mean()
    )
    error = reference.subtask_losses(rig.settings.algo.head, subtasks, subtasks, batch)["reconstruction"]
    spread = batch.before.state[batch.valid].var(axis=0).sum()
    assert line["lsvq/reconstruction_vs_mean"] == pytest.approx(error / spread, rel=1e-3)


def test_a_soft_target_and_the_actors_own_rate():
    rig = Rig("algo=maddpg preset=paper algo.actor_lr_ratio=3 update.damping=1e-12", CHASE)
    weights = init_weights(rig.learner, rig.settings.update, rig.params)._replace(target=rig.weights(1))
    after, _ = rig.updater()(weights, chase_batch())
    expected = jax.tree.map(lambda old, new: 0.999 * old + 0.001 * new, weights.target, after.online)
    assert_trees_close(after.target, expected, atol=1e-6)
    # Adam's first step has the size of the rate.
    for name, rate in (("critic", 0.01), ("head", 0.03)):
        steps = jax.tree.leaves(
            jax.tree.map(lambda old, new: abs(new - old).max(), rig.params[name], after.online[name])
        )
        assert steps == pytest.approx([rate] * len(steps), rel=1e-3)


@pytest.mark.parametrize(("share", "moves"), [(0, False), (0.005, True)])
def test_an_unused_code_restarts_only_if_asked(share, moves, batch):
    rig = Rig(f"algo.head.restart_below={share} algo.head.codes=2", BATTLE)
    rig.params["subtasks"]["codes"][1] = 100
    weights = init_weights(rig.learner, rig.settings.update, rig.params)._replace(updates=jnp.int32(200))
    codes = jax.jit(lambda weights: refit(rig.learner, weights, batch, 0))(weights).online["subtasks"][
        "codes"
    ]
    assert (codes != rig.params["subtasks"]["codes"]).any(axis=1).tolist() == [False, moves]


@pytest.mark.slow
def test_mavens_episode_losses_do_not_depend_on_where_a_window_begins():
    rig = Rig("algo=maven", BATTLE)
    noise = words(1, 10, 3, noise_width(rig.env, rig.learner))

    def losses(actors, rows):
        actors, batch, _ = collect(rig.env, rig.learner, rig.params, actors, 1.0, rows, False)
        paid_at_the_end = batch._replace(reward=jnp.float32(batch.extras.last[:-1]))
        terms = rig.mean_terms(rig.params, rig.lesson(with_views(rig.env, {}, paid_at_the_end)))
        return actors, jnp.stack([terms["information"], terms["latent_policy"]])

    rig.hyper = rig.hyper._replace(own=rig.hyper.own | {"entropy_weight": 0.0})
    _, whole = jax.jit(losses)(rig.start(3), noise)
    midway, early = jax.jit(losses)(rig.start(3), noise[:6])
    _, late = jax.jit(losses)(midway, noise[5:])
    assert not early.any()
    assert whole.all()
    np.testing.assert_allclose(late, whole, rtol=1e-5)
