"""The update, Q-learning's targets and the LSVQ head."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import reference
from helpers import BATTLE, Rig, assert_trees_close, battle_batch, toy

from jaxlsvq.ops.choice import greedy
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
    target = shared.weights(1)

    def td(rig, target):
        return float(jax.jit(lambda *both: mean_terms(rig, *both, batch)["td"])(rig.params, target))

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


def test_replayed_values_are_the_acting_ones_and_no_episode_leaks_into_the_next():
    rig = Rig(toy("Counter"), "env.kwargs.endings=[[2,0],[3,0]] algo.width=8")
    actors = rig.gather(4, count=16, epsilon=0.0)[0]
    after, batch, _ = rig.gather(10, count=16, epsilon=0.0, actors=actors, seed=2)
    unroll, step = jax.jit(rig.learner.agent.unroll), jax.jit(rig.learner.agent.step)
    values, hidden = unroll(rig.params, batch), batch.carry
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
    np.testing.assert_array_equal(unroll(rig.params, changed)[~earlier], values[~earlier])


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
    values = jax.jit(rig.learner.agent.unroll)(rig.params, batch)
    returns = jax.jit(rig.learner.returns)(values, rig.lesson(batch))
    assert batch.valid[:, 0].tolist() == [True, True, False, True]
    np.testing.assert_allclose(returns[1], 1 + 0.9 * bootstraps * values[2].max(axis=-1), rtol=1e-5)
    np.testing.assert_allclose(returns[3], 1 + 0.9 * values[4].max(axis=-1), rtol=1e-5)


def test_a_dead_agent_idles_is_still_paid_and_is_left_out_of_code_use():
    rig = Rig(
        toy("Counter"),
        "env.kwargs.endings=[[5,1]] env.kwargs.death=2 algo.gamma=1 algo.td_lambda=1 algo.reward_scale=1",
    )
    batch = rig.gather(5, count=8, whole=True)[1]
    assert batch.action[:2, :, 1].any()
    assert not batch.action[2:, :, 1].any()
    values = jax.jit(rig.learner.agent.unroll)(rig.params, batch)
    returns = jax.jit(rig.learner.returns)(values, rig.lesson(batch))
    assert returns[:, 0, 0].tolist() == [5, 4, 3, 2, 1]
    loss = jax.jit(rig.learner.loss)(rig.params, rig.lesson(batch))
    assert all(np.isfinite(term).all() for term in loss.terms.values())
    assert loss.stats["lsvq/code_use"].total.sum() == loss.stats["lsvq/code_use"].divisor == 8 * (5 + 2)


def test_subtask_statistics_match_a_count_by_hand(batch):
    rig = Rig(BATTLE)
    head, start = rig.learner.head, init_weights(rig.learner, rig.settings.update, rig.params)
    params = jax.jit(lambda weights: refit(rig.learner, weights, batch))(start).online
    means = {
        name: total / count
        for name, (total, count) in jax.jit(head.loss)(params, batch, rig.hyper).stats.items()
    }
    codes = np.array(
        [
            [[reference.code_index(jax.device_get(params["subtasks"]), obs) for obs in team] for team in row]
            for row in batch.seen.obs
        ]
    )
    living = batch.valid[..., None] & batch.seen.alive[:-1]
    shares = np.bincount(codes[:-1][living], minlength=8) / living.sum()
    assert (shares > 0).sum() >= 7, "k-means should spread the codes over the data"
    np.testing.assert_allclose(means["lsvq/code_use"], shares, atol=1e-6)
    assert means["lsvq/switch_rate"] == pytest.approx(
        (codes[1:] != codes[:-1])[living & batch.seen.alive[1:]].mean()
    )
    error = reference.subtask_losses(0, *[jax.device_get(params["subtasks"])] * 2, batch)["reconstruction"]
    assert means["lsvq/reconstruction_vs_mean"] == pytest.approx(
        error / batch.seen.state[:-1][batch.valid].var(axis=0).sum(), rel=1e-3
    )
    assert head.report({"lsvq/code_use": np.array([0.5, 0, 0.25, 0.25])})["lsvq/perplexity"] == pytest.approx(
        2**1.5
    )


@pytest.mark.parametrize(("share", "moves"), [(0, False), (0.005, True)])
def test_an_unused_code_restarts_only_if_asked(share, moves, batch):
    rig = Rig(f"algo.head.restart_below={share} algo.head.codes=2", BATTLE)
    rig.params["subtasks"]["codes"][1] = 100
    weights = init_weights(rig.learner, rig.settings.update, rig.params)._replace(updates=jnp.int32(200))
    codes = jax.jit(lambda weights: refit(rig.learner, weights, batch))(weights).online["subtasks"]["codes"]
    assert (codes != rig.params["subtasks"]["codes"]).any(axis=1).tolist() == [False, moves]
