"""The type and range of every setting. Their values are in `configs/`, their meaning in docs/settings.md."""

from contextlib import suppress
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from jaxlsvq.errors import match_name

MAX_STEPS = 2_000_000_000  # Step counters are 32-bit.
MAX_SEED = 2**32 - 1
MAX_TABLE_SIDE = 100
MAX_PAYOFF = 1e9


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
Positive = Annotated[Real, Field(gt=0)]
Weight = Annotated[Real, Field(ge=0)]
Fraction = Annotated[Real, Field(ge=0, le=1)]


def _one_of(setting: str, *names: str) -> BeforeValidator:
    return BeforeValidator(lambda value: match_name(setting, str(value), names))


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class LinearHeadSettings(Section):
    name: Literal["linear"]


class LsvqSettings(Section):
    name: Literal["lsvq"]
    codes: Annotated[Whole, Field(ge=1, le=1024)]
    code_width: Size
    width: Size
    beta: Weight
    copy_to_target: bool
    unit_codes: bool
    restart_below: Fraction


class LatentHeadSettings(Section):
    name: Literal["latent"]
    latents: Annotated[Whole, Field(ge=1, le=1024)]


class PlainMixerSettings(Section):
    name: Literal["vdn", "independent"]


class QmixSettings(Section):
    name: Literal["qmix", "free_qmix"]
    embed: Size
    width: Size


class QplexSettings(Section):
    name: Literal["qplex"]
    heads: Annotated[Whole, Field(ge=1, le=256)]
    layers: Annotated[Whole, Field(ge=1, le=16)]
    width: Size


class DenseMixerSettings(Section):
    name: Literal["dense"]
    width: Size


MixerSettings = PlainMixerSettings | QmixSettings | QplexSettings | DenseMixerSettings


class AlgoSection(Section):
    name: str
    head: LinearHeadSettings | LsvqSettings | LatentHeadSettings = Field(discriminator="name")
    mixer: MixerSettings = Field(discriminator="name")
    width: Size
    layer_norm: bool
    last_action: bool
    gamma: Fraction
    td_lambda: Fraction
    reward_scale: Positive


class TdSettings(AlgoSection):
    learner: Literal["td"]


class NoveltySettings(Section):
    start: Weight
    steps: Count
    width: Size
    code_width: Size


class DaveSettings(AlgoSection):
    learner: Literal["dave"]
    samples: Annotated[Whole, Field(ge=1, le=1_000_000)]
    novelty: NoveltySettings


class QtranSettings(AlgoSection):
    learner: Literal["qtran"]
    joint_width: Size
    optimal_weight: Weight
    bound_weight: Weight


class WeightedSettings(AlgoSection):
    learner: Literal["weighted"]
    weighting: Annotated[str, _one_of("algo.weighting", "optimistic", "central")]
    alpha: Fraction
    critic_width: Size


class MavenSettings(AlgoSection):
    learner: Literal["maven"]
    information_weight: Weight
    entropy_weight: Weight
    discriminator_width: Size
    policy_width: Size
    test_latent: Annotated[str, _one_of("algo.test_latent", "uniform", "likeliest")]


AlgoSettings = TdSettings | DaveSettings | QtranSettings | WeightedSettings | MavenSettings


class EnvSection(Section):
    max_steps: Annotated[Whole, Field(ge=1, le=1_000_000)] | None
    bootstrap_at_limit: bool


class SmaxSettings(EnvSection):
    name: Literal["smax"]
    map: str
    engine: Annotated[str, _one_of("env.engine", "native", "jaxmarl")]


class JaxmarlSettings(EnvSection):
    name: Literal["mpe", "jaxmarl"]
    id: str
    kwargs: dict[str, Any]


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
    game: Annotated[str, _one_of("env.game", "I", "II")] | None
    k: Payoff | None
    payoff: Annotated[list[list[Payoff]], BeforeValidator(_table)] | None
    standardise: bool
    state: Payoff


class MultistepSettings(Section):
    name: Literal["matrix_multistep"]


EnvSettings = SmaxSettings | JaxmarlSettings | MatrixSettings | MultistepSettings


class RolloutSettings(Section):
    envs: Size
    window: Size | None
    parts: Size


class ReplaySettings(Section):
    sequences: Count
    batch: Size
    warmup: Count


class UpdateSettings(Section):
    per_rollout: Size
    optimiser: Annotated[str, _one_of("update.optimiser", "adam", "rmsprop")]
    clip: Positive
    target_every: Count
    average_rate: Annotated[Fraction, Field(gt=0)]


class EpsilonSettings(Section):
    start: Fraction
    end: Fraction
    steps: Count


class EvalSettings(Section):
    every: Count
    episodes: Annotated[Whole, Field(ge=1, le=1_000_000)]


class LogSettings(Section):
    every: Count


class CheckpointSettings(Section):
    every_s: Annotated[Real, Field(ge=0)]


class WandbSettings(Section):
    mode: Annotated[
        Literal["disabled", "offline", "online"], _one_of("wandb.mode", "disabled", "offline", "online")
    ]
    project: str
    entity: str | None
    group: str | None


class Settings(Section):
    """Everything that defines a run."""

    preset: str
    seed: Annotated[Whole, Field(ge=0, le=MAX_SEED)]
    num_seeds: Annotated[Whole, Field(ge=1, le=4096)]
    total_steps: Count
    lr: Positive
    run_dir: Annotated[str, Field(min_length=1)] | None
    algo: AlgoSettings = Field(discriminator="learner")
    env: EnvSettings = Field(discriminator="name")
    rollout: RolloutSettings
    replay: ReplaySettings
    update: UpdateSettings
    epsilon: EpsilonSettings
    eval: EvalSettings
    log: LogSettings
    checkpoint: CheckpointSettings
    wandb: WandbSettings

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.num_seeds)

    @model_validator(mode="after")
    def _one_table(self) -> Self:
        env = self.env
        if isinstance(env, MatrixSettings) and env.payoff and (env.game or env.k is not None):
            raise ValueError("env.payoff is a whole table, so it cannot be given with env.game or env.k")
        return self

    @model_validator(mode="after")
    def _maven_has_its_needs(self) -> Self:
        is_maven = isinstance(self.algo, MavenSettings)
        if is_maven != isinstance(self.algo.head, LatentHeadSettings):
            raise ValueError("algo=maven and algo.head=latent work only with each other")
        if is_maven and self.rollout.window is not None:
            raise ValueError("MAVEN learns from whole episodes, so rollout.window must be null")
        return self

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        parts, replay = self.rollout.parts, self.replay
        shared = {
            "rollout.envs": self.rollout.envs,
            "replay.batch": replay.batch,
            "replay.sequences": replay.sequences,
        }
        for name, size in shared.items():
            if size % parts:
                raise ValueError(
                    f"{name}={size} must be a multiple of rollout.parts={parts} (or set that to 1)"
                )
        for name, size in {**shared, "replay.warmup": replay.warmup}.items():
            if size > replay.sequences:
                raise ValueError(f"replay.sequences={replay.sequences} must be at least {name}={size}")
        if self.seeds[-1] > MAX_SEED:
            raise ValueError(f"seed + num_seeds - 1 must be at most {MAX_SEED}")
        return self


def flatten(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted names."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
