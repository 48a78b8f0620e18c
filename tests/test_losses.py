"""Every learner's losses and gradients against the NumPy reference."""

import jax
import numpy as np
import pytest
import reference
import reference_actors
import reference_roles
from helpers import ALGOS, BATTLE, CHASE, Rig, battle_batch, chase_batch

from jaxlsvq.learners import mappo, maven, rode
from jaxlsvq.learners.critic import Carries
from jaxlsvq.ops.choice import greedy

# 33 draws take two passes, the second of them not full.
DAVE = "algo.samples=33 algo.novelty={start:0.5,steps:1000,width:16,code_width:8}"
EXTRA = {
    "dave": DAVE,
    "lsvq_dave": DAVE,
    "qtran": "algo.layer_norm=false",  # With these weights its bound is then broken on some steps.
    "ow_qmix": "algo.critic_width=16",
    "cw_qmix": "algo.critic_width=16",
    "roma": "algo.entropy_weight=0.1 algo.divergence_weight=0.2",
    "rode": "algo.clusters=4",
    "mappo": "algo.critic=agent algo.layers=2 algo.chunk=2",
    "lsvq_mappo": "algo.critic=team",
}
REFERENCES = {
    **{name: reference.by_sequence(getattr(reference, name)) for name in ("td", "weighted", "qtran", "dave")},
    "maven": reference.maven,
    **{name: getattr(reference_roles, name) for name in ("roma", "rode", "ldsa")},
    **{"maddpg": reference_actors.ddpg, "facmac": reference_actors.ddpg, "mappo": reference_actors.mappo},
}
# Its loss is QMIX's, at a width that the shared batch does not have.
COMPARED = [algo for algo in ALGOS if algo != "qmix_large"]
CASES = [
    *(f"algo={algo} {EXTRA.get(algo, '')}".strip() for algo in COMPARED),
    *(f"algo={algo} {CHASE}" for algo in ("lsvq_maddpg", "facmac_nonmono")),
    f"algo=mappo algo.critic=agent algo.entropy_weight=0.01 {CHASE}",
    "algo=vdn algo.layer_norm=true preset=paper",
    "algo=dave algo.mixer=qplex algo.mixer.layers=3 algo.mixer.heads=2 algo.samples=3 algo.novelty.start=0",
    "algo=dave algo.mixer=independent algo.samples=3 algo.novelty.start=0",
]


def batch_for(rig):
    """The battle's windows, with what this learner would have stored beside them."""
    batch, learner = chase_batch() if rig.env.spec.continuous else battle_batch(), rig.settings.algo.learner
    rng, blank = np.random.default_rng(1), rig.learner.initial_carry(3)
    if hasattr(blank, "hidden"):
        second = {"selector": batch.carry[::-1]} if hasattr(blank, "selector") else {}
        batch = batch._replace(carry=blank._replace(hidden=batch.carry, **second))
    if learner == "rode":
        rig.params["roles"]["used"] = np.float32([1, 1, 1, 0])
        # Among these are choices that end at the next, at a true ending, at a limit and with the window.
        chosen = batch.first | (np.arange(7)[:, None] % [2, 2, 4] == 0)
        return batch._replace(extras=rode.Record(rng.integers(3, size=batch.last_action.shape), chosen))
    if learner == "mappo":
        return with_mappos_records(rig, batch, rng)
    if learner == "maven":
        opening, summary = (np.float32(rng.normal(size=leaf.shape)) for leaf in blank[2:])
        carry = batch.carry._replace(opening=opening, summary=summary)
        latents = (np.int32([3, 0, 7]) + batch.first.cumsum(axis=0, dtype=np.int32)) % 16
        return batch._replace(carry=carry, extras=maven.Record(latents, np.roll(batch.first, -2, axis=0)))
    if learner in ("dave", "weighted"):
        batch = batch._replace(carry=Carries(batch.carry, batch.carry[::-1]))
    if learner == "weighted":
        # With small rewards, and one step of greedy actions, each rule gives both weights.
        best = greedy(jax.jit(rig.learner.values)(rig.params, batch), batch.seen.legal)
        last_action = np.concatenate([batch.last_action[:-1], best[-2:-1]])
        return batch._replace(last_action=last_action, reward=(batch.reward - 0.5) / 10)
    return batch


def with_mappos_records(rig, batch, rng):
    """Old values and chances near enough to the new ones that only some are clipped, and a few deaths."""
    rig.params["moments"] = np.float32([3, 2, 40])
    by_agent, rows = rig.settings.algo.critic == "agent", batch.seen.alive.shape
    output, value = np.float32(rng.normal(size=(2, *rows[:2], rows[2] if by_agent else 1)))
    carries = Carries(*np.float32(rng.normal(size=(2, *rows, 8)))) if rig.settings.algo.chunk else None
    record = mappo.Record(np.float32(rng.normal(-2, 0.5, rows)), output, value, carries)
    seen = batch.seen._replace(alive=rng.random(rows) < 0.8)
    return batch._replace(
        seen=seen, carry=Carries(batch.carry, batch.carry[::-1] if by_agent else None), extras=record
    )


def networks(params, path=()):
    for name, tree in params.items():
        nested = name in ("subtasks", "critic", "discriminator", "blocks", "selector", "effects")
        yield from networks(tree, (*path, name)) if nested else [(*path, name)]


@pytest.mark.parametrize("settings", CASES)
def test_losses_and_gradients_match_the_reference(settings):
    rig = Rig(settings, "" if CHASE in settings else BATTLE)
    lesson = rig.lesson(batch_for(rig), rig.weights(1), env_steps=250)
    terms, gradients = jax.device_get(
        jax.jit(jax.jacrev(lambda *given: (rig.mean_terms(*given),) * 2, has_aux=True))(rig.params, lesson)
    )[::-1]
    params, target = jax.tree.map(np.float64, (rig.params, lesson.target))

    def expected(moved):
        algo = rig.settings.algo
        return reference.losses(REFERENCES[algo.learner], algo, moved, params, lesson._replace(target=target))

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
