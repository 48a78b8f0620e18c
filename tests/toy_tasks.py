"""Tiny tasks with known answers, written as a user would write them for JaxMARL."""

import jax
import jax.numpy as jnp
from jaxmarl.environments.multi_agent_env import MultiAgentEnv
from jaxmarl.environments.spaces import Box, Discrete


class Toy(MultiAgentEnv):
    def __init__(self, actions=(2, 2)):
        super().__init__(len(actions))
        self.action_spaces = {
            agent: Discrete(count) for agent, count in zip(self.agents, actions, strict=True)
        }

    def to_all(self, value):
        return dict.fromkeys(self.agents, value)

    def result(self, state, reward, done, **info):
        return self.get_obs(state), state, self.to_all(reward), {**self.to_all(done), "__all__": done}, info


class TwoStep(Toy):
    """The QMIX paper's game: agent 0's first action picks the second step's table."""

    max_steps = 2

    def reset(self, key):
        return self.get_obs(0), 0

    def get_obs(self, state):
        return self.to_all(jax.nn.one_hot(state, 3))

    def step_env(self, key, state, actions):
        first, second = (actions[agent] for agent in self.agents)
        payoff = jnp.array([[[0, 0], [0, 0]], [[7, 7], [7, 7]], [[0, 1], [1, 8]], [[0, 0], [0, 0]]])
        return self.result(jnp.where(state == 0, 1 + first, 3), payoff[state, first, second], state > 0)


class Cue(Toy):
    """Each agent is paid 1 for naming the cue that it saw on the first of three steps. Sizes are unequal."""

    max_steps = 3

    def __init__(self, shown_for=1):
        super().__init__(actions=(2, 3))
        self.shown_for = shown_for

    def reset(self, key):
        # A typed key and an empty array: leaves that a checkpoint has to treat specially.
        state = {
            "cue": jax.random.randint(key, (2,), 0, 2),
            "t": 0,
            "key": jax.random.key(0),
            "none": jnp.zeros(0),
        }
        return self.get_obs(state), state

    def get_obs(self, state):
        shown = jnp.where(state["t"] < self.shown_for, 2.0 * state["cue"] - 1, 0)
        return {
            "agent_0": jnp.array([shown[0], state["t"]]),
            "agent_1": jnp.array([[shown[1], state["t"], 1]]),
        }

    def step_env(self, key, state, actions):
        right = jnp.stack([actions[agent] for agent in self.agents]) == state["cue"]
        done = state["t"] == 2
        obs, state, _, dones, info = self.result(
            {**state, "t": state["t"] + 1}, 0, done, won=done & right.all()
        )
        return obs, state, dict(zip(self.agents, 1.0 * done * right, strict=True)), dones, info


class Aim(Cue):
    """The cue is named by the first number of a continuous action: over 3 for a 1, in a range of 2 to 4."""

    def __init__(self, shown_for=1):
        super().__init__(shown_for)
        self.action_spaces = {"agent_0": Box(2.0, 4.0, (1,)), "agent_1": Box(2.0, 4.0, (2,))}

    def step_env(self, key, state, actions):
        aims = jnp.stack([actions[agent][0] for agent in self.agents])
        obs, after, _, dones, info = super().step_env(
            key, state, dict(zip(self.agents, aims > 3, strict=True))
        )
        rewards = dones["__all__"] * (1 - (aims - 2.5 - state["cue"]) ** 2)
        return obs, after, dict(zip(self.agents, rewards, strict=True)), dones, info


class Counter(Toy):
    """Shows its step count and an episode tag, and pays 1 a step. The ending is one of `endings`, by the tag.

    An ending is (length, won). Agent 1 dies at step `death` and can then only take action 0.
    """

    def __init__(self, endings=((99, False),), death=99, reward=1.0):
        super().__init__()
        self.endings, self.death, self.reward = jnp.array(endings, int), death, reward

    def reset(self, key):
        state = (jnp.int32(0), jax.random.randint(key, (), 0, 2**20))
        return self.get_obs(state), state

    def get_obs(self, state):
        count, tag = state
        return {**self.to_all(jnp.array([count, tag / 2**20])), "world_state": jnp.array([10.0 * count])}

    def get_avail_actions(self, state):
        return {
            "agent_0": jnp.array([state[0] != 5, True]),
            "agent_1": jnp.array([True, state[0] < self.death]),
        }

    def step_env(self, key, state, actions):
        count, tag = state[0] + 1, state[1]
        length, won = self.endings[tag % len(self.endings)]
        done = count >= length
        obs, state, rewards, dones, info = self.result(
            (count, tag), float(self.reward), done, won=done & (won > 0)
        )
        return obs, state, rewards, {**dones, "agent_1": done | (count >= self.death)}, info
