"""The type and range of every setting. Their values are in `configs/`, their meaning in docs/settings.md."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from jaxlsvq.settings.algo import AlgoSettings, MappoSettings, RodeSettings
from jaxlsvq.settings.env import EnvSettings, MatrixSettings
from jaxlsvq.settings.fields import Count, Fraction, Limit, Positive, Real, Section, Size, Whole, one_of
from jaxlsvq.settings.host import MAX_SIMULATORS, HostSettings
from jaxlsvq.settings.sweep import MAX_MEMBERS, TRACED, Point, points, spelt

MAX_SEED = 2**32 - 1

TracedName = Annotated[str, one_of("sweep", *sorted(TRACED))]
Values = Annotated[list[int | float], Field(min_length=1)]


class RolloutSettings(Section):
    envs: Size
    window: Size | None
    parts: Size


class ReplaySettings(Section):
    sequences: Count | None
    batch: Size
    warmup: Count


class UpdateSettings(Section):
    per_rollout: Size
    optimiser: Annotated[str, one_of("update.optimiser", "adam", "muon", "rmsprop")]
    damping: Positive
    clip: Positive
    target_every: Count
    target_rate: Annotated[Fraction, Field(gt=0)]
    average_rate: Annotated[Fraction, Field(gt=0)]


class EpsilonSettings(Section):
    start: Fraction
    end: Fraction
    steps: Count


class EvalSettings(Section):
    every: Count
    episodes: Limit


class LogSettings(Section):
    every: Count
    tensorboard: bool = False


class CheckpointSettings(Section):
    every_s: Annotated[Real, Field(ge=0)]


class WandbSettings(Section):
    mode: Annotated[
        Literal["disabled", "offline", "online"], one_of("wandb.mode", "disabled", "offline", "online")
    ]
    project: str
    entity: str | None
    group: str | None


class Settings(Section):
    """Everything that defines a run."""

    preset: str
    seed: Annotated[Whole, Field(ge=0, le=MAX_SEED)]
    num_seeds: Annotated[Whole, Field(ge=1, le=MAX_MEMBERS)]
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
    sweep: dict[TracedName, Values] = Field(default={})

    @property
    def members(self) -> int:
        """A member is a point of the sweep and a seed."""
        return self.num_seeds * math.prod(map(len, self.sweep.values()))

    @property
    def seeds(self) -> list[int]:
        """Each member's."""
        return [self.seed + member % self.num_seeds for member in range(self.members)]

    @property
    def points(self) -> list[Point]:
        """Each member's."""
        return [point for point in points(self.sweep) for _ in range(self.num_seeds)]

    @property
    def member_names(self) -> list[str]:
        return [
            f"seed{seed} {spelt(point)}".rstrip() for seed, point in zip(self.seeds, self.points, strict=True)
        ]

    @property
    def labels(self) -> list[dict[str, float]]:
        """What begins each member's lines of metrics."""
        return [
            {"member": member, "seed": seed} | {f"sweep/{name}": value for name, value in point.items()}
            for member, (seed, point) in enumerate(zip(self.seeds, self.points, strict=True))
        ]

    @property
    def capacity(self) -> int:
        """The sequences that replay holds."""
        return self.replay.sequences or self.rollout.envs

    @model_validator(mode="after")
    def _one_table(self) -> Self:
        env = self.env
        if isinstance(env, MatrixSettings) and env.payoff and (env.game or env.k is not None):
            raise ValueError("env.payoff is a whole table, so it cannot be given with env.game or env.k")
        return self

    @model_validator(mode="after")
    def _learners_have_their_data(self) -> Self:
        algo, window = self.algo, self.rollout.window
        if isinstance(algo, RodeSettings) and window is not None and window < algo.interval:
            raise ValueError(f"rollout.window={window} must be at least algo.interval={algo.interval}")
        name = "algo.embedding_steps" if isinstance(algo, RodeSettings) else "algo.head.pretrain_steps"
        prelude = flatten(self.model_dump()).get(name, 0)
        idle = max(self.replay.warmup, self.replay.batch, self.rollout.envs) * (window or 1)
        if 0 < prelude <= idle:
            raise ValueError(f"{name}={prelude} would pass before the first update, at about {idle} steps")
        if isinstance(algo, MappoSettings):
            if self.replay.sequences is not None:
                raise ValueError("MAPPO learns from its latest rollout, so replay.sequences must be null")
            if self.epsilon.start or self.epsilon.end:
                raise ValueError("MAPPO explores by its own policy, so epsilon.start and .end must be 0")
            if algo.chunk and (window is None or window % algo.chunk):
                raise ValueError(f"rollout.window must be a multiple of algo.chunk={algo.chunk}")
        return self

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        parts, replay = self.rollout.parts, self.replay
        shared = {
            "rollout.envs": self.rollout.envs,
            "replay.batch": replay.batch,
            "replay.sequences": self.capacity,
        }
        for name, size in shared.items():
            if size % parts:
                raise ValueError(
                    f"{name}={size} must be a multiple of rollout.parts={parts} (or set that to 1)"
                )
        if replay.sequences is None and self.capacity % replay.batch:
            raise ValueError(
                f"rollout.envs={self.capacity} must be a multiple of replay.batch={replay.batch}"
            )
        holder = "replay.sequences" if replay.sequences else "rollout.envs"
        for name, size in {**shared, "replay.warmup": replay.warmup}.items():
            if size > self.capacity:
                raise ValueError(f"{holder}={self.capacity} must be at least {name}={size}")
        if self.members > MAX_MEMBERS:
            raise ValueError(f"num_seeds times the sweep's points must be at most {MAX_MEMBERS} members")
        if isinstance(self.env, HostSettings) and self.members * self.rollout.envs > MAX_SIMULATORS:
            raise ValueError(f"members times rollout.envs must be at most {MAX_SIMULATORS} simulators")
        if self.seed + self.num_seeds - 1 > MAX_SEED:
            raise ValueError(f"seed + num_seeds - 1 must be at most {MAX_SEED}")
        return self


def flatten(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by their dotted names."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
