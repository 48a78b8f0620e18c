"""A battle as a user describes it in a file."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from jaxlsvq.settings.fields import Limit, Real, Section, Whole, one_of

MAP_CELLS = 32
MAX_TEAM = 100
MAX_KINDS = 16
WALL, GROUND = "#", "."

Amount = Annotated[Real, Field(ge=0, le=1e6)]
Distance = Annotated[Real, Field(ge=0.01, le=64)]
Coordinate = Annotated[Real, Field(ge=0, le=MAP_CELLS)]


def _lower_names(value: Any) -> Any:
    if not isinstance(value, dict):
        raise ValueError("should have a unit's name before each entry, as in {marine: 3}")
    lowered = {str(name).strip().lower(): entry for name, entry in value.items()}
    if len(lowered) < len(value):
        raise ValueError("names a unit twice")
    return lowered


def _team_size(team: dict[str, int]) -> dict[str, int]:
    if not 1 <= sum(team.values()) <= MAX_TEAM:
        raise ValueError(f"has {sum(team.values())} units, and a team may have 1 to {MAX_TEAM}")
    return team


def _rows(value: Any) -> Any:
    """One string, with a line for each row."""
    rows = value.split() if isinstance(value, str) else value
    if not (isinstance(rows, list) and rows and all(isinstance(row, str) for row in rows)):
        raise ValueError(f"should be rows of '{GROUND}' and '{WALL}', in a block that begins with '|'")
    for number, row in enumerate(rows, 1):
        for odd in sorted(set(row) - {GROUND, WALL}):
            raise ValueError(f"has '{odd}' in row {number}: ground is '{GROUND}' and a wall is '{WALL}'")
        if len(row) != len(rows[0]):
            raise ValueError(f"is ragged: row {number} has {len(row)} and row 1 has {len(rows[0])} cells")
    if max(len(rows), len(rows[0])) > MAP_CELLS:
        raise ValueError(f"should have at most {MAP_CELLS} rows and {MAP_CELLS} columns")
    return "\n".join(rows)


def _pair(value: Any) -> Any:
    if not (isinstance(value, list) and len(value) == 2):
        raise ValueError("should be a point, [x, y]")
    return value


type ByUnit[Entry] = Annotated[dict[str, Entry], BeforeValidator(_lower_names)]
Team = Annotated[ByUnit[Annotated[Whole, Field(ge=0)]], AfterValidator(_team_size)]
Point = Annotated[list[Coordinate], BeforeValidator(_pair)]


class UnitFigures(Section):
    """The figures that differ from those of the unit it is `like`: by default, the one of its own name."""

    like: str | None = None
    health: Annotated[Amount, Field(gt=0)] | None = None
    shield: Amount | None = None
    regeneration: Amount | None = None
    armour: Amount | None = None
    damage: Amount | None = None
    bonus_vs_armoured: Amount | None = None
    hits: Annotated[Whole, Field(ge=1, le=2)] | None = None
    cooldown: Annotated[Real, Field(ge=0.1, le=1000)] | None = None
    reach: Distance | None = None
    sight: Distance | None = None
    speed: Annotated[Real, Field(ge=0, le=16)] | None = None
    radius: Annotated[Real, Field(ge=0.1, le=1)] | None = None
    melee: bool | None = None
    armoured: bool | None = None
    flies: bool | None = None
    hits_air: bool | None = None
    heals: bool | None = None
    biological: bool | None = None


class BattleFile(Section):
    allies: Team
    enemies: Team
    figures: Annotated[str, one_of("env.map.figures", "smax", "game")] = "smax"
    units: ByUnit[UnitFigures] = Field(default_factory=dict)
    max_steps: Limit | None = None
    terrain: Annotated[str, BeforeValidator(_rows)] | None = None
    ally_start: Point | None = None
    enemy_start: Point | None = None
    enemy_goal: Point | None = None

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        fielded = self.allies | self.enemies
        if len(fielded) > MAX_KINDS:
            raise ValueError(f"has {len(fielded)} kinds of unit, and a battle may have {MAX_KINDS}")
        for name in sorted(self.units.keys() - fielded):
            raise ValueError(f"describes units.{name}, which is in neither allies nor enemies")
        for field in ("ally_start", "enemy_start", "enemy_goal"):
            if getattr(self, field) and not self.terrain:
                raise ValueError(f"has {field} but no terrain: an open map has SMAX's starts")
            if self.terrain and field != "enemy_goal" and not getattr(self, field):
                raise ValueError(f"has terrain, so it needs {field}")
        return self
