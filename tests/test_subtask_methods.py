"""LSVQ's variants, and what the losses of ROMA, RODE and LDSA do not show."""

import re

import jax
import numpy as np
import pytest
from helpers import BATTLE, SMALL, Rig, assert_trees_close, battle_batch, program_of, toy

from jaxlsvq.learners.action_roles import roles_of
from jaxlsvq.ops.trees import count
from jaxlsvq.training.iteration import epsilon_at
from jaxlsvq.training.update import init_weights, refit_due

FOREVER = 10**6


def moved(before, after):
    changed = jax.tree.map(lambda old, new: bool((old != new).any()), before, after)
    return {name for name, tree in changed.items() if any(jax.tree.leaves(tree))}


def test_pretraining_trains_the_subtasks_alone_and_then_never_again():
    rig = Rig("algo=lsvq_qmix_pt algo.head.restart_below=0.1", BATTLE)
    weights, update = init_weights(rig.learner, rig.settings.update, rig.params), rig.updater()
    (early, early_stats), (late, late_stats) = (
        update(weights, battle_batch(), steps) for steps in (49_999, 50_000)
    )
    assert moved(rig.params, early.online) == {"subtasks"}
    assert moved(rig.params, late.online) == {"torso", "head", "mixer"}
    assert (early_stats["loss/td"].divisor, late_stats["loss/codebook"].divisor) == (0, 0)
    restarting = weights._replace(updates=np.int32(200))
    assert [bool(refit_due(rig.learner, restarting, steps)) for steps in (49_999, 50_000)] == [True, False]


def test_play_is_uniform_in_a_prelude_and_epsilon_falls_after_it():
    hyper = Rig("algo=vdn epsilon={start:0.5,end:0.1,steps:100}", BATTLE).hyper
    assert [epsilon_at(hyper, steps) for steps in (-1, 0, 50)] == pytest.approx([1, 0.5, 0.3])


@pytest.mark.parametrize("settings", ["env.map=3m", "env.map=MMM2 algo.width=32"])
def test_qmix_large_has_as_many_weights_as_lsvq(settings):
    large, lsvq = Rig("algo=qmix_large", settings), Rig("algo=lsvq_qmix", settings)
    own = count(large.params) - count(large.params["mixer"])
    goal = count(lsvq.params) - count([lsvq.params["mixer"], lsvq.params["subtasks"]["decoder"]])
    assert own == pytest.approx(goal, rel=0.015)
    assert re.findall(r"\d+,\d+", *large.learner.notes) == [f"{own:,}", f"{goal:,}"]


def test_one_subtask_is_a_plain_head():
    rig = Rig("algo.head.codes=1", BATTLE)
    batch, hidden = battle_batch(), np.float32(np.random.default_rng(0).normal(size=(3, 3, 8)))
    first, second = (rig.learner.head.values(rig.params, hidden, batch.seen.obs[t]) for t in (0, 5))
    np.testing.assert_array_equal(first, second)
    assert rig.updater()(init_weights(rig.learner, rig.settings.update, rig.params), batch)[0].finite


@pytest.mark.parametrize(("algo", "roles"), [("roma", 8), ("rode", 3), ("ldsa", 4)])
@pytest.mark.slow
def test_roles_are_logged_as_subtasks_are(algo, roles):
    rig = Rig(f"algo={algo} {'algo.clusters=3' * (algo == 'rode')}", BATTLE)
    rig.params = jax.jit(rig.learner.init)(
        jax.random.key(0), jax.tree.map(lambda leaf: leaf[0], battle_batch().seen)
    )
    if algo == "roma":
        prior = rig.params["blocks"]["prior"]["params"]
        prior["last"]["layer0"]["bias"] *= 0  # Or one role would be everyone's, until the moments are learnt.
    _, batch, stats = rig.gather(12, count=16)
    use, switches = stats["lsvq/code_use"], stats["lsvq/switch_rate"]
    assert use.total.shape == (roles,)
    assert use.total.sum() == use.divisor == (batch.valid[..., None] & batch.before.alive).sum()
    assert 0 < switches.total < switches.divisor


@pytest.mark.parametrize(
    ("clusters", "stop", "roles"),
    [
        # Moves are 0 to 3 and stop is 4. Two moves are kept, one is dropped, and three attacks gain all five.
        (["02", "1", "34", "567"], 4, ["02", "01234567", "02"]),
        (["01", "23", "56", "47"], 4, ["01", "23", "56"]),
        (["0", "14"], 4, ["01234567"] * 3),
        (["0", "", "1234", "56", "7"], None, ["0", "1234", "56", "7"]),
    ],
)
def test_clusters_become_roles(clusters, stop, roles):
    allowed, used = roles_of(
        np.array([[str(action) in each for action in range(8)] for each in clusters]),
        (stop,),
        stop and stop + 1,
    )
    assert ["".join(map(str, np.flatnonzero(row))) for row in allowed[used]] == roles


def test_rode_keeps_a_role_for_its_interval_and_acts_within_it():
    rig = Rig("algo=rode algo.clusters=3 algo.interval=3", BATTLE)
    allowed = np.float32([[1, 1, 0, 0, 0, 0, 0, 0], [0, 0, 1, 1, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1, 1, 1]])
    rig.params["roles"] |= {"allowed": allowed, "used": np.ones(3, np.float32)}
    (role, chosen), valid = (batch := rig.gather(14, count=16, epsilon=1.0)[1]).extras, batch.valid
    assert np.flatnonzero(chosen[:-1, 0] & valid[:, 0]).tolist() == [0, 3, 6, 10, 13]
    assert (role[1:] == role[:-1])[~chosen[1:]].all()
    assert len(np.unique(role)) == 3

    batch = rig.gather(8, count=16, epsilon=0.0)[1]
    possible = (allowed[batch.extras.role[:-1]] > 0) & batch.before.legal
    within = np.take_along_axis(possible, batch.action[..., None], axis=-1)[..., 0]
    np.testing.assert_array_equal(within, possible.any(axis=-1))
    assert np.take_along_axis(batch.before.legal, batch.action[..., None], axis=-1).all()


@pytest.mark.slow
def test_rode_forms_its_roles_once_whenever_the_run_is_cut():
    program = program_of(
        "algo=rode algo.embedding_steps=200 algo.clusters=2", toy("Cue"), SMALL, "num_seeds=2"
    )

    def onward(state, goal):
        return jax.device_get(program.chunk(program.place(state, program.shapes), goal, FOREVER))

    start = jax.device_get(program.init())
    before = onward(start, 150)
    just_after = onward(before, 200)
    later = onward(just_after, 400)
    assert moved(start.weights.online, before.weights.online) == {"effects"}
    assert moved(just_after.weights.online, later.weights.online) == {
        "torso",
        "head",
        "mixer",
        "selector",
        "role_mixer",
    }
    formed = just_after.weights
    assert formed.online["roles"]["formed"].all()
    assert not formed.online["roles"]["allowed"].all()
    assert_trees_close(
        [formed.target["roles"], formed.average["roles"]], [formed.online["roles"]] * 2, atol=1e-6
    )
    assert_trees_close(later, onward(program.init(), 400))


@pytest.mark.slow
def test_roma_acts_with_the_moments_that_it_learnt_with():
    rig = Rig("algo=roma", BATTLE)
    rig.params["moments"] = jax.tree.map(np.ones_like, rig.params["moments"])
    batch = rig.gather(6, count=3)[1]
    after, _ = rig.updater()(init_weights(rig.learner, rig.settings.update, rig.params), batch)
    ids, acted = np.tile(np.eye(3), (6, 3, 1, 1)), batch.last_action[:-1, ..., None] == np.arange(8)
    inputs = np.concatenate([batch.before.obs, acted, ids], axis=-1)[batch.valid].reshape(
        -1, batch.seen.obs.shape[-1] + 11
    )
    features = inputs @ rig.params["blocks"]["prior"]["params"]["kernel"]
    expected = 0.9 + 0.1 * np.stack([features.mean(axis=0), features.var(axis=0)])
    np.testing.assert_allclose(after.online["moments"]["prior"], expected, atol=1e-5)
