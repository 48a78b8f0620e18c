"""The settings of simulators that run in worker processes."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from jaxlsvq.errors import match_name
from jaxlsvq.settings.fields import Count, Limit, Positive, Section, Whole, one_of

MAX_SIMULATORS = 4096
"""For training, over all members."""

FOOTBALL_SCENARIOS = ("3_vs_1_with_keeper", "pass_and_shoot_with_keeper", "corner")
SMACLITE_MAPS = (
    *("2s3z", "3s5z", "3s_vs_5z", "3s5z_vs_3s6z", "10m_vs_11m", "27m_vs_30m", "MMM", "MMM2", "corridor"),
    *("2s_vs_1sc", "2c_vs_64zg", "bane_vs_bane"),
)
SMAC_MAPS = (
    *SMACLITE_MAPS,
    *("3m", "8m", "25m", "5m_vs_6m", "8m_vs_9m", "3s_vs_3z", "3s_vs_4z", "1c3s5z", "2m_vs_1z", "6h_vs_8z"),
    "so_many_baneling",
)
SMACV2_SCENARIOS = tuple(
    f"{race}_{size}"
    for race in ("protoss", "terran", "zerg")
    for size in ("5_vs_5", "10_vs_10", "10_vs_11", "20_vs_20", "20_vs_23")
)


class WorkerSettings(Section):
    """How simulators are run, which has no effect on what is learnt."""

    python: str | None
    workers: Annotated[Whole, Field(ge=1, le=1024)] | None
    timeout_s: Annotated[Positive, Field(le=1e6)]
    max_failures: Count


class HostSettings(WorkerSettings):
    name: str
    max_steps: Limit | None
    bootstrap_at_limit: bool


def _factory(name: str) -> str:
    if not all(part.isidentifier() for part in name.replace(":", ".", 1).split(".")) or ":" not in name:
        raise ValueError("should be MODULE:FACTORY, such as mpe2.simple_spread_v3:parallel_env")
    return name


class PettingZooSettings(HostSettings):
    name: Literal["pettingzoo"]
    id: Annotated[str, AfterValidator(_factory)]
    kwargs: dict[str, Any]


class MujocoSettings(HostSettings):
    name: Literal["mamujoco"]
    task: Annotated[str, one_of("env.task", "Hopper", "HalfCheetah", "Humanoid")]
    bins: Annotated[Whole, Field(ge=2, le=1001)] | None
    depth: Annotated[Whole, Field(ge=0, le=17)]


def _football_scenario(name: Any) -> str:
    return match_name("env.scenario", str(name).lower().removeprefix("academy_"), FOOTBALL_SCENARIOS)


class FootballSettings(HostSettings):
    name: Literal["grf"]
    scenario: Annotated[str, BeforeValidator(_football_scenario)]
    players: Annotated[str, one_of("env.players", "controlled", "last")]


class SmacSettings(HostSettings):
    name: Literal["smac"]
    map: Annotated[str, one_of("env.map", *SMAC_MAPS)]
    kwargs: dict[str, Any]


class SmacV2Settings(HostSettings):
    name: Literal["smacv2"]
    scenario: Annotated[str, one_of("env.scenario", *SMACV2_SCENARIOS)]
    kwargs: dict[str, Any]


class SmacLiteSettings(HostSettings):
    name: Literal["smaclite"]
    map: Annotated[str, one_of("env.map", *SMACLITE_MAPS)]
    kwargs: dict[str, Any]


AnyHostSettings = (
    PettingZooSettings | MujocoSettings | FootballSettings | SmacSettings | SmacV2Settings | SmacLiteSettings
)
