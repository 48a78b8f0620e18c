"""Environments."""

from jaxlsvq.envs.battle.described import battle_map, proper_name
from jaxlsvq.envs.battle.env import BattleEnv
from jaxlsvq.envs.battle.maps import STOCK_MAPS
from jaxlsvq.envs.hosted import make_hosted
from jaxlsvq.envs.jaxmarl_tasks import PARTICLE_TASKS, make_any, make_particles, make_smax
from jaxlsvq.envs.matrix import multistep_game, one_step_game
from jaxlsvq.envs.predator_prey import PredatorPrey
from jaxlsvq.envs.protocol import Env
from jaxlsvq.errors import UserError, match_name
from jaxlsvq.settings.env import (
    EnvSettings,
    MatrixSettings,
    MultistepSettings,
    PredatorPreySettings,
    SmaxSettings,
)
from jaxlsvq.settings.host import HostSettings


def with_proper_names(settings: EnvSettings) -> EnvSettings:
    """The settings with the map or task spelt in its own letter case, and the default game named."""
    if isinstance(settings, SmaxSettings) and isinstance(settings.map, str):
        return settings.model_copy(update={"map": proper_name(settings.map)})
    if settings.name == "mpe":
        return settings.model_copy(update={"id": match_name("env.id", settings.id, PARTICLE_TASKS)})
    if isinstance(settings, MatrixSettings) and not settings.payoff:
        return settings.model_copy(update={"game": settings.game or "I", "k": settings.k or 0.0})
    return settings


def make_env(settings: EnvSettings, cores: int = 1) -> Env:
    if isinstance(settings, HostSettings):
        return make_hosted(settings, cores)
    if isinstance(settings, MatrixSettings):
        return one_step_game(settings)
    if isinstance(settings, MultistepSettings):
        return multistep_game(settings)
    if isinstance(settings, PredatorPreySettings):
        return PredatorPrey(settings)
    if not isinstance(settings, SmaxSettings):
        return make_particles(settings) if settings.name == "mpe" else make_any(settings)
    if settings.engine == "native":
        return BattleEnv(battle_map(settings.map), settings.max_steps, settings.bootstrap_at_limit)
    name = settings.map if isinstance(settings.map, str) else "a battle from a file"
    if name not in STOCK_MAPS:
        raise UserError(
            f"env.engine=jaxmarl cannot run {name}. Use env.engine=native, or one of {', '.join(STOCK_MAPS)}."
        )
    return make_smax(settings)
