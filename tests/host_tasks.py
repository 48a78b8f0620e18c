"""Tiny PettingZoo tasks with known answers, some of which fail on purpose. Workers import this, so no JAX."""

import ctypes
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from pettingzoo import ParallelEnv


def numbers(*shape):
    return Box(-np.inf, np.inf, shape)


class Toy(ParallelEnv):
    possible_agents = ("a", "b")

    def reset(self, seed=None, options=None):
        assert "jax" not in sys.modules
        self.agents, self.t, self.seed = list(self.possible_agents), 0, seed
        return self.observe(), self.to_all({})

    def action_space(self, agent):
        return Discrete(2)

    def to_all(self, value):
        return dict.fromkeys(self.agents, value)

    def result(self, reward, terminated=False, truncated=False, **info):
        result = self.observe(), *map(self.to_all, (reward, terminated, truncated, info))
        self.agents = [] if terminated or truncated else self.agents
        return result


class Cue(Toy):
    """The team is paid for naming, on the third step, the cues that it saw on the first."""

    def observation_space(self, agent):
        return numbers(2)

    def observe(self):
        self.cues = {"a": self.seed % 2, "b": self.seed // 2 % 2}
        return {agent: np.array([(2 * cue - 1) * (self.t == 0), self.t]) for agent, cue in self.cues.items()}

    def step(self, actions):
        self.t += 1
        right = np.mean([actions[agent] == cue for agent, cue in self.cues.items()])
        return self.result(right, True, won=right == 1) if self.t == 3 else self.result(0)


class Counter(Toy):
    """Shows its step count and a tag, and pays 1 a step. Even seeds lose at `short`; odd ones win at `long`.

    It does its `fault` at step `at` (0 is the reset) of every `one_in` episodes, while `armed` exists.
    """

    def __init__(self, short=4, long=4, max_cycles=50, fault=None, at=2, one_in=1, armed="/"):
        self.lengths, self.max_cycles = (short, long), max_cycles
        self.fault, self.at, self.one_in, self.armed = fault, at, one_in, Path(armed)
        print("a simulator may print")

    def observation_space(self, agent):
        return numbers(2)

    def observe(self):
        obs = np.array([self.t, self.seed % 2**20 / 2**20])
        # Seed 0 is the one that the task is described with.
        if (
            self.fault
            and self.seed
            and self.t == self.at
            and self.seed // 2 % self.one_in == 0
            and self.armed.exists()
        ):
            obs = FAULTS[self.fault]()
        return self.to_all(obs)

    def step(self, actions):
        self.t += 1
        done = self.t == self.lengths[self.seed % 2]
        return self.result(1, done, self.t == self.max_cycles, won=done and self.seed % 2 == 1)


def _freeze():
    """Start a child, then hang in C with the interpreter's lock held, as an engine might."""
    subprocess.Popen(["sleep", "600"])
    ctypes.PyDLL(None).sleep(600)


FAULTS = {
    "raise": lambda: 1 / 0,
    "exit": lambda: os._exit(3),
    "die": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "hang": _freeze,
    "spoil": lambda: np.array([np.nan, 0]),
    "shape": lambda: np.zeros(1),
}


class Uneven(Toy):
    """Unequal spaces and both kinds of mask. `b` leaves after a step, and `a` is cut off after three."""

    def observation_space(self, agent):
        return Dict(observation=numbers(1), action_mask=Box(0, 1, (2,))) if agent == "a" else Discrete(3)

    def action_space(self, agent):
        return Discrete(2) if agent == "a" else Discrete(3, start=5)

    def observe(self):
        seen = {"a": {"observation": np.array([self.t + 1]), "action_mask": np.array([0, 1])}, "b": 2}
        return {agent: seen[agent] for agent in self.agents}

    def reset(self, seed=None, options=None):
        return super().reset(seed)[0], {"a": {}, "b": {"action_mask": np.array([1, 0, 1])}}

    def state(self):
        return np.array([[10.0 * self.t]])

    def step(self, actions):
        assert list(actions) == self.agents
        self.t += 1
        obs, _, terminations, truncations, infos = self.result(0, truncated=self.t == 3)
        if self.t == 1:
            terminations["b"], self.agents = True, ["a"]
        return obs, actions, terminations, truncations, infos


class Echo(Toy):
    """Shows each agent its last continuous action."""

    def observation_space(self, agent):
        return self.action_space(agent)

    def action_space(self, agent):
        return Box(2.0, 4.0, (1,)) if agent == "a" else Box(-8.0, 0.0, (2,))

    def observe(self):
        return self.last if self.t else {"a": np.zeros(1), "b": np.zeros(2)}

    def step(self, actions):
        assert all(self.action_space(agent).contains(action) for agent, action in actions.items())
        self.t, self.last = self.t + 1, actions
        return self.result(0)


class Mixed(Echo):
    def action_space(self, agent):
        return MultiDiscrete([2, 2])
