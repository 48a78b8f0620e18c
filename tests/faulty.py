"""A user's classes, each with one mistake."""

import jax.numpy as jnp
from my_parts import Dueling, Hysteretic, WeightedSum
from my_task import Meeting

from jaxlsvq.types import Loss


class NoLastAxis(WeightedSum):
    def prepare(self, weights, values, view):
        return lambda utilities, _: utilities.sum(axis=-1)


class Typo(WeightedSum):
    def prepare(self, weights, values, view):
        return view.staet


class Untrained(Dueling):
    def init(self, key, hidden, view):
        return super().init(key, hidden, view) | {"bias": jnp.zeros(3)}


class OneValue(Dueling):
    def values(self, params, hidden, context):
        return super().values(params, hidden, context)[..., :1]


class Unreduced(Hysteretic):
    def value_loss(self, params, lesson):
        return Loss({"td": super().value_loss(params, lesson).terms["td"][..., None]}, {})


class Spoilt(Meeting):
    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def get_avail_actions(self, places):
        masks = super().get_avail_actions(places[:3])
        changed = {"short_mask": masks["agent_1"][:2], "empty_mask": masks["agent_1"] & (places[1] != 3)}
        return masks | {"agent_1": changed.get(self.fault, masks["agent_1"])}

    def step_env(self, key, places, actions):
        if self.fault == "typo":
            return actions["agent0"]
        obs, places, rewards, dones, info = super().step_env(key, places, actions)
        obs["agent_2"] = {"long_obs": jnp.zeros(8), "nan_obs": jnp.full(7, jnp.nan)}.get(
            self.fault, obs["agent_2"]
        )
        rewards = {
            "team_reward": rewards["agent_0"],
            "reward_vector": rewards | {"agent_0": jnp.zeros(2)},
            "nan_reward": rewards | {"agent_0": jnp.nan},
        }.get(self.fault, rewards)
        return obs, jnp.append(places, 0) if self.fault == "long_state" else places, rewards, dones, info
