"""Every learner's losses and gradients against the NumPy reference."""

import jax
import numpy as np
import pytest
import reference
from helpers import ALGOS, BATTLE, Rig, battle_batch

from jaxlsvq.learners.critic import Carries
from jaxlsvq.learners.maven import Commitment
from jaxlsvq.ops.choice import greedy

# 33 draws take two passes, the second of them not full.
DAVE = "algo.samples=33 algo.novelty={start:0.5,steps:1000,width:16,code_width:8}"
EXTRA = {
    "dave": DAVE,
    "lsvq_dave": DAVE,
    "qtran": "algo.layer_norm=false",  # With these weights its bound is then broken on some steps.
    "ow_qmix": "algo.critic_width=16",
    "cw_qmix": "algo.critic_width=16",
}
CASES = [
    *(f"algo={algo} {EXTRA.get(algo, '')}".strip() for algo in ALGOS),
    "algo=vdn algo.layer_norm=true preset=paper",
    "algo=dave algo.mixer=qplex algo.mixer.layers=3 algo.mixer.heads=2 algo.samples=3 algo.novelty.start=0",
    "algo=dave algo.mixer=independent algo.samples=3 algo.novelty.start=0",
]


def batch_for(rig):
    """The battle's windows, with what this learner would have stored beside them."""
    batch, learner = battle_batch(), rig.settings.algo.learner
    if learner == "maven":
        # Whole episodes, of which two end early.
        valid = (np.cumsum(~batch.valid, axis=0) == 0) & (np.arange(6)[:, None] < [6, 2, 1])
        assert valid[0].all()
        latents = np.broadcast_to(np.int32([3, 0, 7]), valid.shape)
        return batch._replace(valid=valid, carry=Commitment(batch.carry, np.zeros(3, int)), extras=latents)
    if learner in ("dave", "weighted"):
        batch = batch._replace(carry=Carries(batch.carry, batch.carry[::-1]))
    if learner == "weighted":
        # With small rewards, and one step of greedy actions, each rule gives both weights.
        best = greedy(jax.jit(rig.learner.values)(rig.params, batch), batch.seen.legal)
        last_action = np.concatenate([batch.last_action[:-1], best[-2:-1]])
        return batch._replace(last_action=last_action, reward=(batch.reward - 0.5) / 10)
    return batch


def networks(params, path=()):
    for name, tree in params.items():
        nested = name in ("subtasks", "critic", "discriminator")
        yield from networks(tree, (*path, name)) if nested else [(*path, name)]


@pytest.mark.parametrize("settings", CASES)
def test_losses_and_gradients_match_the_reference(settings):
    rig = Rig(settings, BATTLE)
    lesson = rig.lesson(batch_for(rig), rig.weights(1), env_steps=250)
    terms, gradients = jax.device_get(
        jax.jit(jax.jacrev(lambda *given: (rig.mean_terms(*given),) * 2, has_aux=True))(rig.params, lesson)
    )[::-1]
    params, target = jax.tree.map(np.float64, (rig.params, lesson.target))

    def expected(moved):
        return reference.losses(rig.settings.algo, moved, params, lesson._replace(target=target))

    assert terms == pytest.approx(expected(params), rel=1e-4)
    assert all(terms.values())
    rng = np.random.default_rng(2)
    for part in networks(params):
        direction = jax.tree.map_with_path(
            lambda path, leaf, part=part: (
                rng.normal(size=leaf.shape) * (tuple(key.key for key in path[: len(part)]) == part)
            ),
            params,
        )
        up, down = (
            expected(jax.tree.map(lambda leaf, way, size=size: leaf + size * way, params, direction))
            for size in (1e-7, -1e-7)
        )
        for name, gradient in gradients.items():
            slope = sum(jax.tree.leaves(jax.tree.map(np.vdot, gradient, direction)))
            if up[name] == down[name]:
                assert slope == 0, f"{name} leaks into {part}"
            else:
                assert slope == pytest.approx((up[name] - down[name]) / 2e-7, rel=5e-3), (name, part)
