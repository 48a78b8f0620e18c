"""What holds for every algorithm. One compiled program serves all the checks of each."""

import jax
import numpy as np
import pytest
from helpers import ALGOS, assert_trees_close, program_of, toy

from jaxlsvq.runs.checkpoints import Checkpoints
from jaxlsvq.runs.snapshot import Progress, from_items, to_items

FOREVER = 10**6
WHOLE_EPISODES = "rollout={envs:16,window:null} env.max_steps=5 replay={sequences:1024,batch:32,warmup:64}"
QUICK = "update.per_rollout=2 algo.width=32 lr=3e-3 epsilon.steps=1e4 num_seeds=2 eval.episodes=64"


@pytest.fixture(scope="module", params=ALGOS)
def program(request):
    lighter = "algo.samples=8 algo.novelty={steps:1e4,width:16}" if "dave" in request.param else ""
    return program_of(f"algo={request.param}", toy("Cue"), WHOLE_EPISODES, QUICK, lighter)


def trained(program, state, goal):
    return jax.device_get(program.chunk(program.place(jax.device_get(state), program.shapes), goal, FOREVER))


@pytest.fixture(scope="module")
def early(program):
    state = trained(program, program.init(), 600)
    assert (state.weights.updates > 4).all()
    return state


def test_losses_are_finite_and_every_weight_moves(program, early):
    assert early.weights.finite.all()
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(early.tally))
    assert "loss/td" in early.tally.learning
    start = jax.device_get(program.init()).weights.online
    for (path, old), new in zip(
        jax.tree.leaves_with_path(start), jax.tree.leaves(early.weights.online), strict=True
    ):
        assert (old != new).reshape(2, -1).any(axis=1).all(), jax.tree_util.keystr(path)


def test_padding_has_no_effect(program, early):
    ring = early.ring
    padding = ~np.concatenate([np.ones_like(ring.valid[..., :1]), ring.valid], axis=-1)
    assert padding[:, :, :8].any()

    def spoil(leaf, where):
        where = where.reshape(where.shape + (1,) * (leaf.ndim - where.ndim))
        return np.where(where, ~leaf if leaf.dtype == bool else 1 - leaf, leaf)

    spoilt = ring._replace(
        seen=jax.tree.map(lambda leaf: spoil(leaf, padding), ring.seen),
        last_action=spoil(ring.last_action, padding),
        reward=spoil(ring.reward, ~ring.valid),
    )
    clean, dirty = (trained(program, early._replace(ring=each), 900) for each in (ring, spoilt))
    assert_trees_close((clean.weights, clean.tally), (dirty.weights, dirty.tally))


def test_members_are_independent(program, early):
    """The first member gets another neighbour, with another seed and other settings."""
    hypers = jax.tree.map(lambda values: values * np.float32([1, 0.5]), program.hypers)
    state = program.compiled("init")(np.uint32([0, 7]), hypers)
    state = jax.device_get(program.compiled("chunk")(state, hypers, np.int32(600), np.int32(FOREVER)))
    assert_trees_close(
        *(jax.tree.map(lambda leaf: leaf[0], (each.weights, each.ring)) for each in (early, state))
    )
    assert (state.ring.last_action[1] != early.ring.last_action[1]).any()


def test_a_resume_is_exact(program, early, tmp_path):
    progress = Progress.at_start(2)
    Checkpoints(tmp_path).save(600, to_items(early, progress))
    _, items = Checkpoints(tmp_path).restore(to_items(program.shapes, progress), pytest.fail)
    resumed, unbroken = (trained(program, state, 900) for state in (from_items(items)[0], program.init()))
    assert_trees_close(resumed, unbroken)


def test_agents_learn_to_remember_a_cue(program, early):
    state = program.chunk(program.place(early, program.shapes), 20_000, FOREVER)
    won = program.evaluate(state.weights.average, np.asarray(state.env_steps)).won
    if program.settings.algo.name == "igm_free_qmix":
        # Its mixer may fall with an agent's utility, so it learns the values and not the actions.
        errors = state.tally.learning["loss/td"], early.tally.learning["loss/td"]
        assert np.less(*(error.total / error.divisor for error in errors)).all()
    else:
        assert won.all()
