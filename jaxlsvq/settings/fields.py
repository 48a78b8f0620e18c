"""The kinds of value that settings take."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from jaxlsvq.errors import match_name

MAX_STEPS = 2_000_000_000  # Step counters are 32-bit.


def _number(value: Any) -> Any:
    """YAML reads `1e7` as text, and `true` would pass for 1."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    try:
        return float(value.replace("\N{MINUS SIGN}", "-")) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("should be a number such as 20000, 2e4 or 0.5") from None


Whole = Annotated[int, BeforeValidator(_number)]
Real = Annotated[float, BeforeValidator(_number), Field(allow_inf_nan=False)]
Count = Annotated[Whole, Field(ge=1, le=MAX_STEPS)]
Size = Annotated[Whole, Field(ge=1, le=65_536)]
Steps = Annotated[Whole, Field(ge=0, le=MAX_STEPS)]
Limit = Annotated[Whole, Field(ge=1, le=1_000_000)]
Positive = Annotated[Real, Field(gt=0)]
Weight = Annotated[Real, Field(ge=0)]
Fraction = Annotated[Real, Field(ge=0, le=1)]


def one_of(setting: str, *names: str) -> BeforeValidator:
    return BeforeValidator(lambda value: match_name(setting, str(value), names))


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
