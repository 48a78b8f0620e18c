"""The settings of heads, mixers and learners."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from jaxlsvq.settings.fields import Count, Fraction, Positive, Section, Size, Steps, Weight, Whole, one_of

Subtasks = Annotated[Whole, Field(ge=1, le=1024)]
Layers = Annotated[Whole, Field(ge=1, le=16)]

FIXED_HEADS = {"maven": "latent", "roma": "roles", "rode": "roles", "ldsa": "roles"}
UNMIXED = ("maddpg", "mappo")


class OwnSettings(Section):
    """A user's head or mixer."""

    name: Literal["own"]
    id: str
    kwargs: dict[str, Any]


class PlainHeadSettings(Section):
    name: Literal["linear", "roles"]


class LsvqSettings(Section):
    name: Literal["lsvq"]
    codes: Subtasks
    code_width: Size
    width: Size
    beta: Weight
    stride: Size
    copy_to_target: bool
    unit_codes: bool
    restart_below: Fraction
    pretrain_steps: Steps


class LatentHeadSettings(Section):
    name: Literal["latent"]
    latents: Subtasks


class PlainMixerSettings(Section):
    name: Literal["vdn", "independent", "none"]


class QmixSettings(Section):
    name: Literal["qmix", "free_qmix"]
    embed: Size
    width: Size | None


class QplexSettings(Section):
    name: Literal["qplex"]
    heads: Annotated[Whole, Field(ge=1, le=256)]
    layers: Layers
    width: Size


class DenseMixerSettings(Section):
    name: Literal["dense"]
    width: Size


MixerSettings = PlainMixerSettings | QmixSettings | QplexSettings | DenseMixerSettings | OwnSettings


class FadeSettings(Section):
    share: Fraction
    steps: Count


class AlgoSection(Section):
    name: str
    head: PlainHeadSettings | LsvqSettings | LatentHeadSettings | OwnSettings = Field(discriminator="name")
    mixer: MixerSettings = Field(discriminator="name")
    width: Size
    layers: Layers
    unit_width: Annotated[Whole, Field(ge=0, le=1024)]
    layer_norm: bool
    input_norm: bool
    standardise: bool
    last_action: bool
    gamma: Fraction
    td_lambda: Fraction
    lambda_fade: FadeSettings
    reward_scale: Positive
    id: str | None = None
    """A user's learner, which takes these settings and `kwargs` in place of ours."""
    kwargs: dict[str, Any] = Field(default={})

    @property
    def own_ids(self) -> list[str]:
        """The user's classes."""
        parts = [part.id for part in (self.head, self.mixer) if isinstance(part, OwnSettings)]
        return [self.id, *parts] if self.id else parts

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        learner, head, mixer = self.model_dump()["learner"], self.head.name, self.mixer.name
        if self.kwargs and not self.id:
            raise ValueError(
                "algo.kwargs are for a learner of your own, which algo.learner=MODULE:CLASS names"
            )
        if self.unit_width and (self.standardise or self.input_norm):
            raise ValueError("algo.standardise and algo.input_norm need algo.unit_width=0")
        if head not in ([FIXED_HEADS[learner]] if learner in FIXED_HEADS else ["linear", "lsvq", "own"]):
            raise ValueError(f"algo={self.name} does not work with algo.head={head}")
        # QPLEX needs a value for every action, which FACMAC's critic does not give.
        if (mixer == "none") != (learner in UNMIXED) or (learner, mixer) == ("facmac", "qplex"):
            raise ValueError(f"algo={self.name} does not work with algo.mixer={mixer}")
        return self


class TdSettings(AlgoSection):
    learner: Literal["td"]
    as_large_as: LsvqSettings | None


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
    weighting: Annotated[str, one_of("algo.weighting", "optimistic", "central")]
    alpha: Fraction
    critic_width: Size


class MavenSettings(AlgoSection):
    learner: Literal["maven"]
    information_weight: Weight
    entropy_weight: Weight
    discriminator_width: Size
    policy_width: Size
    test_latent: Annotated[str, one_of("algo.test_latent", "uniform", "likeliest")]


class RomaSettings(AlgoSection):
    learner: Literal["roma"]
    role_size: Annotated[Whole, Field(ge=1, le=10)]
    block_width: Size
    entropy_weight: Weight
    divergence_weight: Weight
    diversity_weight: Weight


class RodeSettings(AlgoSection):
    learner: Literal["rode"]
    clusters: Subtasks
    interval: Size
    embedding_steps: Count
    embedding_width: Size


class LdsaSettings(AlgoSection):
    learner: Literal["ldsa"]
    subtasks: Subtasks
    code_width: Size
    spread_weight: Weight
    smoothness_weight: Weight


class DdpgSettings(AlgoSection):
    learner: Literal["maddpg", "facmac"]
    critic_width: Size
    actor_lr_ratio: Positive
    action_noise: Weight
    action_penalty: Weight


class MappoSettings(AlgoSection):
    learner: Literal["mappo"]
    critic: Annotated[str, one_of("algo.critic", "agent", "team")]
    ratio_clip: Positive
    value_clip: Positive
    entropy_weight: Weight
    head_gain: Positive
    orthogonal: bool
    chunk: Size | None


AlgoSettings = (
    TdSettings
    | DaveSettings
    | QtranSettings
    | WeightedSettings
    | MavenSettings
    | RomaSettings
    | RodeSettings
    | LdsaSettings
    | DdpgSettings
    | MappoSettings
)
