"""The battle simulator as an `Env`."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Int, UInt32

from jaxlsvq.envs.battle import observations, physics, starts
from jaxlsvq.envs.battle.enemy import enemy_actions
from jaxlsvq.envs.battle.maps import FIRST_TARGET, STOP, BattleMap
from jaxlsvq.envs.battle.state import Battle, Units
from jaxlsvq.envs.protocol import Env
from jaxlsvq.ops.choice import uniform
from jaxlsvq.types import EnvSpec, TimeStep, Tree, View

VERSION = "battle-1"
"""Raise this whenever a rule changes, so that a resume cannot mix two versions of a task."""


def transposed(tree: Tree) -> Tree:
    """Swap between the trainer's layout, environments first, and the simulator's, environments last."""
    return jax.tree.map(jnp.transpose, tree)


class BattleEnv(Env):
    """The allies of one map against the scripted enemy."""

    def __init__(
        self, battle_map: BattleMap, max_steps: int | None = None, bootstrap_at_limit: bool = False
    ) -> None:
        self.map = battle_map
        self.spec = EnvSpec(
            agents=len(battle_map.allies),
            actions=battle_map.action_count(battle_map.allies),
            obs_size=observations.obs_size(battle_map),
            state_size=observations.state_size(battle_map),
            noise_size=starts.draw_count(battle_map),  # A step needs fewer.
            max_steps=max_steps or battle_map.max_steps,
            bootstrap_at_limit=bootstrap_at_limit,
            has_wins=True,
            version=VERSION,
            idle_actions=(STOP,),
            first_target=FIRST_TARGET,
            slots=observations.unit_slots(battle_map),
        )

    def reset(self, noise: UInt32[Array, "B R"]) -> Battle:
        return transposed(starts.start(self.map, uniform(noise).T))

    def step(
        self, state: Battle, action: Int[Array, "B N"], noise: UInt32[Array, "B R"]
    ) -> tuple[Battle, TimeStep]:
        battle, draws, count = transposed(state), uniform(noise).T, self.map.units
        replies = enemy_actions(self.map, battle, draws[count : count + len(self.map.enemies)])
        units = physics.advance(self.map, battle.units, jnp.concatenate([action.T, replies]), draws[:count])
        return state._replace(units=transposed(units)), physics.outcome(self.map, battle.units, units)

    def frame(self, state: Battle) -> Units:
        return state.units._replace(calm=None, swing=None)

    def view(self, frame: Units) -> View:
        units = transposed(frame)
        return View(
            obs=observations.observations(self.map, units),
            legal=observations.legal_actions(self.map, units),
            state=observations.global_state(self.map, units),
            alive=frame.alive[:, : self.spec.agents],
        )
