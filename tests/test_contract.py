"""What holds for every algorithm. One compiled program serves all the checks of each."""

import jax
import numpy as np
import pytest
from helpers import ALGOS, assert_lowers_for_accelerators, assert_trees_close, program_of, spoilt, toy
from jax.sharding import NamedSharding, PartitionSpec

from jaxlsvq.runs.checkpoints import Checkpoints
from jaxlsvq.runs.snapshot import Progress, from_items, to_items

FOREVER = 10**6
WHOLE_EPISODES = "rollout={envs:16,window:null} env.max_steps=5 replay={sequences:1024,batch:32,warmup:64}"
QUICK = "update.per_rollout=2 algo.width=32 lr=3e-3 epsilon.steps=1e4 num_seeds=2 eval.episodes=64"
LIGHTER = {
    "dave": "algo.samples=8 algo.novelty={steps:1e4,width:16}",
    "mappo": "replay={sequences:null,batch:8,warmup:1}",
    "_pt": "algo.head.pretrain_steps=300",
    "rode": "algo.embedding_steps=300 algo.interval=2",
    # Their critics have no memory.
    "maddpg": "env.kwargs.shown_for=3",
    "facmac": "env.kwargs.shown_for=3",
}
CASES = [(algo, "Cue") for algo in ALGOS]
CASES += [(algo, "Aim") for algo in ALGOS if any(name in algo for name in ("maddpg", "facmac", "mappo"))]
# The quick tier has every learner, head and kind of action. The slow one has their other combinations.
EVERY_PART = {
    "Cue": "lsvq_qmix_pt lsvq_dave qtran qplex ow_qmix maven roma rode ldsa lsvq_maddpg mappo",
    "Aim": "facmac",
}


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(
            (algo, task),
            id=f"{algo}-{task}",
            marks=[pytest.mark.slow] * (algo not in EVERY_PART[task].split()),
        )
        for algo, task in CASES
    ],
)
def program(request):
    algo, task = request.param
    lighter = (settings for name, settings in LIGHTER.items() if name in algo)
    return program_of(f"algo={algo}", toy(task), WHOLE_EPISODES, QUICK, *lighter)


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
    assert {"loss/td", "loss/value"} & early.tally.learning.keys()
    start = jax.device_get(program.init()).weights.online
    for (path, old), new in zip(
        jax.tree.leaves_with_path(start), jax.tree.leaves(early.weights.online), strict=True
    ):
        # With three slots, RODE always uses them all.
        name = jax.tree_util.keystr(path)
        assert (old != new).reshape(2, -1).any(axis=1).all() or name == "['roles']['used']", name


def test_padding_has_no_effect(program, early):
    if program.settings.replay.sequences is None:
        pytest.skip("it keeps no rollout to spoil, so test_actor_critics.py checks its update")
    assert not early.ring.valid[:, :, :8].all()
    clean, dirty = (
        trained(program, early._replace(ring=each), 900) for each in (early.ring, spoilt(early.ring, 3))
    )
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


def test_a_chunk_needs_no_host_and_lowers_for_accelerators(program, early):
    limits = jax.device_put((np.int32(900), np.int32(FOREVER)), NamedSharding(program.mesh, PartitionSpec()))
    state = program.place(jax.device_get(early), program.shapes)
    with jax.transfer_guard("disallow_explicit"):
        state = jax.block_until_ready(program.compiled("chunk")(state, program.hypers, *limits))
    assert np.min(state.env_steps) >= 900
    assert_lowers_for_accelerators(program)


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
