"""SMACv2 (oxwhirl/smacv2), with the benchmark's own settings."""

from __future__ import annotations

import random
from typing import Any

import numpy as np
from smacv2.env import StarCraftCapabilityEnvWrapper

from jaxlsvq.host.starcraft import StarCraft

RACES = {
    "protoss": ({"stalker": 0.45, "zealot": 0.45, "colossus": 0.1}, []),
    "terran": ({"marine": 0.45, "marauder": 0.45, "medivac": 0.1}, ["medivac"]),
    "zerg": ({"zergling": 0.45, "baneling": 0.1, "hydralisk": 0.45}, ["baneling"]),
}
"""Each unit's chance, and the units that may not make up a whole team."""

BENCHMARK = {"use_unit_ranges": True, "min_attack_range": 2, "obs_own_pos": True, "conic_fov": False}
"""The class's defaults are not these."""


class SmacV2(StarCraft):
    package = "smacv2"

    def __init__(self, scenario: str, kwargs: dict[str, Any], max_steps: int | None) -> None:
        super().__init__(BENCHMARK | kwargs, max_steps)
        self.race, self.allies, _, self.enemies = scenario.split("_")

    def make(self, seed: int) -> Any:
        chances, exceptions = RACES[self.race]
        teams = {
            "dist_type": "weighted_teams",
            "unit_types": list(chances),
            "weights": list(chances.values()),
        }
        capabilities = {
            "n_units": int(self.allies),
            "n_enemies": int(self.enemies),
            "team_gen": teams
            | {"observe": True}
            | ({"exception_unit_types": exceptions} if exceptions else {}),
            "start_positions": {"dist_type": "surrounded_and_reflect", "p": 0.5, "map_x": 32, "map_y": 32},
        }
        return StarCraftCapabilityEnvWrapper(
            map_name=f"10gen_{self.race}", capability_config=capabilities, seed=seed, **self.kwargs
        )

    def reseed(self, seed: int) -> None:
        """Its `seed` reaches neither the teams nor their places."""
        random.seed(seed)
        np.random.seed(seed)
        generator, parts = np.random.default_rng(seed), list(self.env.env_key_to_distribution_map.values())
        for part in parts:
            part.rng = generator
            parts += [inner for inner in vars(part).values() if hasattr(inner, "generate")]
