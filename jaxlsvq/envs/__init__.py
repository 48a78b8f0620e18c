"""Environments."""

from jaxlsvq.envs.battle.env import BattleEnv
from jaxlsvq.envs.battle.maps import MAPS, STOCK_MAPS
from jaxlsvq.envs.jaxmarl_tasks import PARTICLE_TASKS, make_any, make_particles, make_smax
from jaxlsvq.envs.matrix import multistep_game, one_step_game
from jaxlsvq.envs.protocol import Env
from jaxlsvq.errors import UserError, match_name
from jaxlsvq.settings import EnvSettings, MatrixSettings, MultistepSettings, SmaxSettings


def with_proper_names(settings: EnvSettings) -> EnvSettings:
    """The settings with the map or task spelt in its own letter case, and the default game named."""
    if isinstance(settings, SmaxSettings):
        return settings.model_copy(update={"map": match_name("env.map", settings.map, MAPS)})
    if settings.name == "mpe":
        return settings.model_copy(update={"id": match_name("env.id", settings.id, PARTICLE_TASKS)})
    if isinstance(settings, MatrixSettings) and not settings.payoff:
        return settings.model_copy(update={"game": settings.game or "I", "k": settings.k or 0.0})
    return settings


def make_env(settings: EnvSettings) -> Env:
    if isinstance(settings, MatrixSettings):
        return one_step_game(settings)
    if isinstance(settings, MultistepSettings):
        return multistep_game(settings)
    if not isinstance(settings, SmaxSettings):
        return make_particles(settings) if settings.name == "mpe" else make_any(settings)
    if settings.engine == "native":
        return BattleEnv(MAPS[settings.map], settings.max_steps, settings.bootstrap_at_limit)
    if settings.map not in STOCK_MAPS:
        raise UserError(
            f"env.engine=jaxmarl cannot run {settings.map}: JaxMARL has no healers or air units. "
            f"Use env.engine=native, or one of {', '.join(STOCK_MAPS)}."
        )
    return make_smax(settings)
