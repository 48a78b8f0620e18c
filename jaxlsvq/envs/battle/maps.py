"""What a map is, and the open ones that have a name."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxlsvq.envs.battle.terrain import Terrain
from jaxlsvq.envs.battle.units import SMAX_UNITS, TERRAN_UNITS, Unit
from jaxlsvq.settings.battle import MAP_CELLS

MAP_SIZE = float(MAP_CELLS)

# Actions 0 to 3 move north, east, south and west.
STOP = 4
FIRST_TARGET = 5

STOCK_LIMIT = 101
"""SMAX tests its limit of 100 before it counts the step."""


class Ground(NamedTuple):
    """Walls, where every unit starts, and the point that the enemy marches to."""

    terrain: Terrain
    starts: Float[np.ndarray, "U 2"]
    goal: tuple[float, float]


@dataclass(frozen=True)
class BattleMap:
    """Two teams, as indices into `roster`. A `shuffled` map draws kinds and places anew each episode."""

    roster: tuple[Unit, ...]
    allies: tuple[int, ...]
    enemies: tuple[int, ...]
    max_steps: int
    shuffled: bool = False
    ground: Ground | None = None

    @property
    def units(self) -> int:
        return len(self.allies) + len(self.enemies)

    def has(self, figure: str) -> bool:
        """Whether any unit has the figure. A rule that no unit needs is not compiled."""
        return any(getattr(unit, figure) for unit in self.roster)

    def action_count(self, team: tuple[int, ...]) -> int:
        """Moves, stop, and one action for each possible target of a unit of `team`."""
        patients = len(team) if any(self.roster[kind].heals for kind in team) else 0
        return FIRST_TARGET + max(self.units - len(team), patients)


def _team(roster: tuple[Unit, ...], **counts: int) -> tuple[int, ...]:
    return tuple(kind for kind, unit in enumerate(roster) for _ in range(counts.get(unit.name, 0)))


def open_map(
    allies: dict[str, int], enemies: dict[str, int] | None = None, shuffled: bool = False
) -> BattleMap:
    """SMAX's map, limit and units. Without `enemies`, the teams are alike."""
    teams = _team(SMAX_UNITS, **allies), _team(SMAX_UNITS, **(enemies or allies))
    return BattleMap(SMAX_UNITS, *teams, STOCK_LIMIT, shuffled)


STOCK_MAPS = {
    "3m": open_map({"marine": 3}),
    "8m": open_map({"marine": 8}),
    "25m": open_map({"marine": 25}),
    "5m_vs_6m": open_map({"marine": 5}, {"marine": 6}),
    "10m_vs_11m": open_map({"marine": 10}, {"marine": 11}),
    "27m_vs_30m": open_map({"marine": 27}, {"marine": 30}),
    "2s3z": open_map({"stalker": 2, "zealot": 3}),
    "3s5z": open_map({"stalker": 3, "zealot": 5}),
    "3s5z_vs_3s6z": open_map({"stalker": 3, "zealot": 5}, {"stalker": 3, "zealot": 6}),
    "3s_vs_5z": open_map({"stalker": 3}, {"zealot": 5}),
    "6h_vs_8z": open_map({"hydralisk": 6}, {"zealot": 8}),
    **{f"smacv2_{size}_units": open_map({"marine": size}, shuffled=True) for size in (5, 10, 20)},
}

_MMM = _team(TERRAN_UNITS, marauder=2, marine=7, medivac=1)
MAPS = {
    **STOCK_MAPS,
    "MMM": BattleMap(TERRAN_UNITS, _MMM, _MMM, max_steps=108),
    "MMM2": BattleMap(
        TERRAN_UNITS, _MMM, _team(TERRAN_UNITS, marauder=3, marine=8, medivac=1), max_steps=129
    ),
}
