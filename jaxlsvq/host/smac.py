"""The StarCraft Multi-Agent Challenge (oxwhirl/smac)."""

from __future__ import annotations

from typing import Any

from smac.env import StarCraft2Env

from jaxlsvq.host.starcraft import StarCraft


class Smac(StarCraft):
    package = "smac"

    def __init__(self, map: str, kwargs: dict[str, Any], max_steps: int | None) -> None:
        super().__init__(kwargs, max_steps)
        self.map = map

    def make(self, seed: int) -> Any:
        return StarCraft2Env(map_name=self.map, seed=seed, **self.kwargs)
