"""A strict stand-in for SMAC's class. It fails on all that the real one punishes silently."""

import numpy as np


class StarCraft2Env:
    """Two marines must both shoot on the third step. If not, one dies and the other waits for the limit."""

    def __init__(self, map_name, seed, continuing_episode=False, crash_one_in=0):
        self.continuing_episode, self.crash_one_in = continuing_episode, crash_one_in
        self.random, self.episode_limit, self.force_restarts, self.running = (
            np.random.default_rng(seed),
            5,
            0,
            False,
        )

    def get_env_info(self):
        return {
            "n_agents": 2,
            "n_actions": 7,
            "obs_shape": 1,
            "state_shape": 2,
            "episode_limit": self.episode_limit,
        }

    def reset(self):
        assert not self.running, "a second reset"
        self.running, self.t, self.living = True, 0, [True, True]
        return self.get_obs(), self.get_state()

    def step(self, actions):
        assert self.running, "a step after the end"
        legal = self.get_avail_actions()
        assert all(mask[action] for mask, action in zip(legal, actions, strict=True)), "an illegal action"
        if self.crash_one_in and not self.random.integers(self.crash_one_in):
            self.force_restarts, self.running = self.force_restarts + 1, False
            return 0, True, {}
        self.t += 1
        shots = actions.count(6)
        won, timed_out = shots == 2, shots < 2 and self.t >= self.episode_limit
        self.living[1], self.running = self.t < 3 or won, not (won or timed_out)
        limit = {"episode_limit": True} if timed_out and self.continuing_episode else {}
        return 1.0 * shots, not self.running, {"battle_won": won} | limit

    def get_obs(self):
        return [np.float32([self.t * alive]) for alive in self.living]

    def get_state(self):
        return np.float32([self.t, sum(self.living)])

    def get_avail_actions(self):
        return [
            [0, 1, 1, 0, 0, 0, int(self.t == 2)] if alive else [1, 0, 0, 0, 0, 0, 0] for alive in self.living
        ]

    def close(self):
        pass
