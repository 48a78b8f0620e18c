"""A stand-in for SMACv2's wrapper, whose unseeded generators are nested as the real ones are."""

import numpy as np
from smac.env import StarCraft2Env


class Distribution:
    def __init__(self, inner=None):
        self.rng, self.inner = np.random.default_rng(), inner

    def generate(self):
        return self.rng.random() + (self.inner.generate() if self.inner else 0)


class StarCraftCapabilityEnvWrapper:
    def __init__(
        self, *, capability_config, use_unit_ranges, min_attack_range, obs_own_pos, conic_fov, **kwargs
    ):
        self.env = StarCraft2Env(**kwargs)
        self.env_key_to_distribution_map = {"start_positions": Distribution(Distribution())}

    def reset(self):
        self.place = self.env_key_to_distribution_map["start_positions"].generate()
        self.env.reset()

    def get_obs(self):
        return [obs + self.place for obs in self.env.get_obs()]

    def __getattr__(self, name):
        return getattr(self.env, name)
