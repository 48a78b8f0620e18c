"""The agent that shares weights across units. test_losses.py compares it with the reference."""

import jax
import numpy as np
import pytest
from helpers import BATTLE, Rig, battle_batch, settings_of

from jaxlsvq.envs import make_env
from jaxlsvq.errors import UserError


def test_renumbered_enemies_give_the_same_memory_and_renumbered_attacks():
    rig, batch, order = Rig("algo=vdn", BATTLE), battle_batch(), [2, 0, 1]
    params = rig.params | {"head": jax.tree.map(np.zeros_like, rig.params["head"])}
    obs = batch.seen.obs.copy()
    obs[..., 26:65] = np.concatenate([obs[..., 26 + 13 * j : 39 + 13 * j] for j in order], axis=-1)
    values, renumbered = (
        np.asarray(jax.jit(rig.learner.values)(params, batch._replace(seen=batch.seen._replace(obs=each))))
        for each in (batch.seen.obs, obs)
    )
    assert not np.allclose(renumbered, values, atol=1e-3)
    np.testing.assert_allclose(renumbered[..., 5:], values[..., 5:][..., order], atol=1e-5)


@pytest.mark.parametrize("name", ["MMM2", "corridor", "1s_vs_2z"])
def test_an_attack_aims_at_the_enemy_in_its_slot(name):
    rig = Rig(f"algo=vdn algo.width=8 env.map={name}")
    seen, slots = rig.gather(40, count=2)[1].seen, rig.env.spec.slots
    units = seen.obs[..., : (slots.allies + slots.enemies) * slots.features]
    enemies = units.reshape(*units.shape[:-1], -1, slots.features)[..., slots.allies :, :]
    fighters = np.array([not rig.env.map.roster[kind].heals for kind in rig.env.map.allies])
    attackable = seen.legal[..., rig.env.spec.first_target :][..., : slots.enemies] & fighters[:, None]
    assert attackable.any()
    assert (enemies[attackable][:, 0] > 0).all()
    assert (np.hypot(*enemies[attackable][:, 1:3].T) < 1).all()


def test_jaxmarls_simulator_has_the_same_slots():
    ours, theirs = (
        make_env(settings_of(f"env.map=5m_vs_6m env.engine={engine}").env).spec
        for engine in ("native", "jaxmarl")
    )
    assert ours.slots == theirs.slots == (4, 6, 13)
    assert ours.first_target == theirs.first_target == 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("env=matrix algo.unit_width=8", "needs the observations of env=smax"),
        ("algo.standardise=true", r"need algo\.unit_width=0"),
    ],
)
def test_observations_that_hold_no_slots_are_refused(settings, message):
    with pytest.raises(UserError, match=message):
        Rig(settings)
