"""The battles that have a name."""

from dataclasses import dataclass

from jaxlsvq.envs.battle.units import SMAX_UNITS, TERRAN_UNITS, Unit

MAP_SIZE = 32.0

# Actions 0 to 3 move north, east, south and west.
STOP = 4
FIRST_TARGET = 5

STOCK_LIMIT = 101
"""SMAX tests its limit of 100 before it counts the step."""


@dataclass(frozen=True)
class BattleMap:
    """Two teams, as indices into `roster`. A `shuffled` map draws kinds and places anew each episode."""

    roster: tuple[Unit, ...]
    allies: tuple[int, ...]
    enemies: tuple[int, ...]
    max_steps: int
    shuffled: bool = False

    @property
    def units(self) -> int:
        return len(self.allies) + len(self.enemies)

    @property
    def has_healers(self) -> bool:
        return any(unit.heals for unit in self.roster)

    def action_count(self, team: tuple[int, ...]) -> int:
        """Moves, stop, and one action for each possible target of a unit of `team`."""
        patients = len(team) if any(self.roster[kind].heals for kind in team) else 0
        return FIRST_TARGET + max(self.units - len(team), patients)


def _team(roster: tuple[Unit, ...], **counts: int) -> tuple[int, ...]:
    return tuple(kind for kind, unit in enumerate(roster) for _ in range(counts.get(unit.name, 0)))


def _stock(
    allies: dict[str, int], enemies: dict[str, int] | None = None, shuffled: bool = False
) -> BattleMap:
    teams = _team(SMAX_UNITS, **allies), _team(SMAX_UNITS, **(enemies or allies))
    return BattleMap(SMAX_UNITS, *teams, STOCK_LIMIT, shuffled)


STOCK_MAPS = {
    "3m": _stock({"marine": 3}),
    "8m": _stock({"marine": 8}),
    "25m": _stock({"marine": 25}),
    "5m_vs_6m": _stock({"marine": 5}, {"marine": 6}),
    "10m_vs_11m": _stock({"marine": 10}, {"marine": 11}),
    "27m_vs_30m": _stock({"marine": 27}, {"marine": 30}),
    "2s3z": _stock({"stalker": 2, "zealot": 3}),
    "3s5z": _stock({"stalker": 3, "zealot": 5}),
    "3s5z_vs_3s6z": _stock({"stalker": 3, "zealot": 5}, {"stalker": 3, "zealot": 6}),
    "3s_vs_5z": _stock({"stalker": 3}, {"zealot": 5}),
    "6h_vs_8z": _stock({"hydralisk": 6}, {"zealot": 8}),
    **{f"smacv2_{size}_units": _stock({"marine": size}, shuffled=True) for size in (5, 10, 20)},
}

_MMM = _team(TERRAN_UNITS, marauder=2, marine=7, medivac=1)
MAPS = {
    **STOCK_MAPS,
    "MMM": BattleMap(TERRAN_UNITS, _MMM, _MMM, max_steps=108),
    "MMM2": BattleMap(
        TERRAN_UNITS, _MMM, _team(TERRAN_UNITS, marauder=3, marine=8, medivac=1), max_steps=129
    ),
}
