"""The settings of environments."""

from contextlib import suppress
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

from jaxlsvq.settings.battle import BattleFile
from jaxlsvq.settings.fields import Limit, Real, Section, Whole, one_of
from jaxlsvq.settings.host import AnyHostSettings

MAX_TABLE_SIDE = 100
MAX_PAYOFF = 1e9


class EnvSection(Section):
    max_steps: Limit | None
    bootstrap_at_limit: bool


class SmaxSettings(EnvSection):
    name: Literal["smax"]
    map: Annotated[
        Annotated[str, Tag("named")] | Annotated[BattleFile, Tag("described")],
        Discriminator(lambda value: "described" if isinstance(value, dict | BattleFile) else "named"),
    ]
    engine: Annotated[str, one_of("env.engine", "native", "jaxmarl")]


class JaxmarlSettings(EnvSection):
    name: Literal["mpe", "jaxmarl"]
    id: str
    kwargs: dict[str, Any]


def _predator_count(count: int) -> int:
    if count not in (3, 6, 9):
        raise ValueError("should be 3, 6 or 9")
    return count


class PredatorPreySettings(EnvSection):
    name: Literal["predator_prey"]
    predators: Annotated[Whole, AfterValidator(_predator_count)]


def _table(value: Any) -> Any:
    if isinstance(value, str):
        # This loader leaves every cell as text. The others would read 010 as 8.
        with suppress(yaml.YAMLError):
            value = yaml.load(value, yaml.BaseLoader)
    if not (isinstance(value, list) and value and all(isinstance(row, list) and row for row in value)):
        raise ValueError("should be a list of rows, such as [[1,0],[0,2]]")
    for number, row in enumerate(value, 1):
        if len(row) != len(value[0]):
            raise ValueError(f"is ragged: row {number} has {len(row)} and row 1 has {len(value[0])} payoffs")
    if max(len(value), len(value[0])) > MAX_TABLE_SIDE:
        raise ValueError(f"should have at most {MAX_TABLE_SIDE} rows and {MAX_TABLE_SIDE} columns")
    return value


Payoff = Annotated[Real, Field(ge=-MAX_PAYOFF, le=MAX_PAYOFF)]


class MatrixSettings(Section):
    name: Literal["matrix"]
    game: Annotated[str, one_of("env.game", "I", "II")] | None
    k: Payoff | None
    payoff: Annotated[list[list[Payoff]], BeforeValidator(_table)] | None
    standardise: bool
    state: Payoff


class MultistepSettings(Section):
    name: Literal["matrix_multistep"]


EnvSettings = (
    SmaxSettings
    | JaxmarlSettings
    | PredatorPreySettings
    | MatrixSettings
    | MultistepSettings
    | AnyHostSettings
)
