"""What the actor-critics do besides their losses: exploring, recording, and MAPPO's use of its data."""

import jax
import numpy as np
import pytest
from helpers import BATTLE, CHASE, Rig, assert_trees_close, program_of, settings_of, spoilt, toy, words
from scipy import stats

from jaxlsvq.envs import make_env
from jaxlsvq.ops.choice import gumbel, normal
from jaxlsvq.ops.sampling import relaxed_draw
from jaxlsvq.training import replay
from jaxlsvq.training.update import init_weights
from jaxlsvq.types import Batch


@pytest.mark.parametrize(("sampler", "law"), [(normal, "norm"), (gumbel, "gumbel_r")])
def test_noise_has_its_law_and_is_finite(sampler, law):
    assert stats.kstest(np.asarray(sampler(words(0, 20_000))), law).pvalue > 0.01
    assert np.isfinite(sampler(np.uint32([0, 2**32 - 1]))).all()


def test_a_relaxed_draw_is_one_legal_action_with_the_softmaxs_chance():
    drawn = np.asarray(
        relaxed_draw(np.log(np.float32([1, 50, 3])), np.array([True, False, True]), words(0, 20_000, 3))
    )
    assert set(np.unique(drawn)) == {0, 1}
    assert drawn.mean(axis=0) == pytest.approx([0.25, 0, 0.75], abs=0.01)


@pytest.mark.parametrize(("epsilon", "deviation"), [(0.0, 0.1), (1.0, 3**-0.5)])
def test_continuous_exploration_is_gaussian_or_uniform(epsilon, deviation):
    rig = Rig("algo=maddpg algo.action_noise=0.1", CHASE)
    rig.params["head"] = jax.tree.map(np.zeros_like, rig.params["head"])
    action = rig.gather(8, count=200, epsilon=epsilon)[1].action
    assert (action.mean(), action.std()) == pytest.approx((0, deviation), abs=0.015)
    assert abs(action).max() <= 1


def test_a_box_is_reached_from_end_to_end_and_spare_numbers_are_masked():
    env = make_env(settings_of(toy("Aim")).env)
    state = env.reset(jax.numpy.asarray(words(0, 1, 2)))
    assert env.view(env.frame(state)).legal[0].tolist() == [[True, False], [True, True]]
    last = state._replace(inner={**state.inner, "t": np.int32([2]), "cue": np.int32([[0, 1]])})
    # These are 2 and 3.5, where 2.5 and 3.5 are best.
    outcome = env.step(last, np.float32([[[-1, 0], [0.5, 0]]]), words(0, 1, 2))[1]
    assert (outcome.reward[0], outcome.won[0]) == ((0.75 + 1) / 2, True)


@pytest.mark.parametrize(
    "settings", [f"algo.critic=agent algo.chunk=2 {BATTLE}", f"algo.critic=team {CHASE}"]
)
def test_mappo_replays_what_it_recorded_and_ignores_padding(settings):
    rig = Rig("algo=mappo algo.ratio_clip=1e-4 algo.value_clip=1e-6", settings)
    rig.params["moments"] = np.float32([2, 2, 10])
    batch = rig.gather(12, count=4, epsilon=0.0, whole=True)[1]
    np.testing.assert_allclose(batch.extras.value, 1 + 2 * batch.extras.output, atol=1e-5)
    replayed = jax.jit(rig.learner.joint_values)(rig.params, batch)["V"]
    np.testing.assert_allclose(
        replayed[batch.valid], batch.extras.value[:-1].mean(-1)[batch.valid], atol=1e-4
    )

    weights, update = init_weights(rig.learner, rig.settings.update, rig.params), rig.updater()
    clean = update(weights, batch)
    assert clean[1]["mappo/clipped"].total == 0
    assert not batch.valid.all()
    assert_trees_close(update(weights, spoilt(batch, 0)), clean)


def test_the_last_row_has_its_own_record():
    rig = Rig("algo=mappo algo.critic=agent", BATTLE)
    actors, batch, _ = rig.gather(3, epsilon=0.0)
    onward = rig.gather(3, epsilon=0.0, actors=actors, seed=2)[1]
    np.testing.assert_allclose(batch.extras.value[-1], onward.extras.value[0], atol=1e-6)


def test_each_pass_takes_every_sequence_once():
    ring = Batch(*[None] * 5, valid=np.zeros((2, 12, 1)), carry=None)
    chosen = np.asarray(replay.in_passes(ring, words(0, 7, 2, 4)))
    orders = [chosen[start : start + 3, part].ravel().tolist() for start in (0, 3) for part in (0, 1)]
    assert all(sorted(order) == list(range(12)) for order in orders)
    assert len(set(map(tuple, orders))) == 4
    assert chosen.shape == (7, 2, 4)


@pytest.mark.slow
def test_the_authors_start_is_orthogonal_with_a_small_head():
    rig = Rig("algo=mappo preset=paper", BATTLE)
    view = jax.tree.map(lambda leaf: leaf[0], rig.gather(1)[1].seen)
    params = jax.jit(rig.learner.init)(jax.random.key(0), view)
    for layer, gain in ((params["torso"]["params"]["obs"], 1), (params["head"]["params"]["layer0"], 0.01)):
        np.testing.assert_allclose(np.linalg.svdvals(layer["kernel"]), gain, rtol=1e-4)
        assert not layer["bias"].any()
    scaled = (
        rig.learner.actor.step(params, np.zeros((4, 3, 8)), obs, view.alive * 0, view.alive[:, 0])
        for obs in (view.obs, 3 * view.obs + 1)
    )
    np.testing.assert_allclose(*scaled, atol=1e-3)


@pytest.mark.parametrize(
    "settings",
    [
        "algo=mappo replay={batch:4,warmup:1}",
        "algo=roma replay={sequences:64,batch:8,warmup:8}",
    ],
)
@pytest.mark.slow
def test_statistics_of_the_whole_batch_do_not_depend_on_the_devices(settings):
    small = settings, toy("Cue"), "algo.width=8 rollout={envs:8,window:6} update={per_rollout:2,damping:1e-3}"
    one, two = (program_of(*small, devices=mesh) for mesh in ((1, 1), (1, 2)))
    together, apart = (jax.device_get(each.chunk(each.init(), 100, 10**6).weights) for each in (one, two))
    assert together.updates[0] >= 6
    assert_trees_close(together.online, apart.online, atol=2e-5, rtol=1e-4)
