"""JaxMARL's own tasks, and users' tasks written for it. JaxMARL loads only when one is asked for."""

import inspect
import io
import sys
from collections.abc import Callable, Mapping
from importlib.metadata import version
from types import ModuleType
from typing import Any
from unittest import mock

import jax.numpy as jnp
from jax import Array

from jaxlsvq.envs.battle.maps import FIRST_TARGET, STOCK_LIMIT, STOP, BattleMap
from jaxlsvq.envs.battle.observations import global_state, unit_slots
from jaxlsvq.envs.battle.physics import outcome
from jaxlsvq.envs.battle.state import Units
from jaxlsvq.envs.battle.units import SMAX_UNITS
from jaxlsvq.envs.jaxmarl_adapter import JaxmarlEnv
from jaxlsvq.errors import UserError, match_name, nearest_hint
from jaxlsvq.own import blaming, own_class
from jaxlsvq.settings.env import JaxmarlSettings, SmaxSettings
from jaxlsvq.types import TimeStep, Tree

PARTICLE_TASKS = {
    "simple": "MPE_simple_v3",
    "simple_spread": "MPE_simple_spread_v3",
    "simple_reference": "MPE_simple_reference_v3",
    "simple_speaker_listener": "MPE_simple_speaker_listener_v4",
}
"""The particle tasks in which all agents are on one side."""

DEFAULT_LIMIT = 1000
"""For a task that states no `max_steps`."""


def import_jaxmarl() -> ModuleType:
    # On import it puts back the process's original streams, whoever had redirected them, and then prints.
    sink = io.StringIO()
    with mock.patch.multiple(sys, stdout=sink, __stdout__=sink, stderr=sys.stderr):
        import jaxmarl
    return jaxmarl


class ParticleEnv(JaxmarlEnv):
    """A particle task's `done` only ever means its time limit, which the rollout applies itself."""

    def terminated(self, inner: Tree, dones: Mapping[str, Array]) -> Array:
        return jnp.bool_(False)


class SmaxEnv(JaxmarlEnv):
    """JaxMARL's battles, with endings told apart from time-outs and the state scaled as ours is."""

    def __init__(self, task: Any, max_steps: int, bootstrap_at_limit: bool, version: str) -> None:
        self.map = BattleMap(
            SMAX_UNITS, (0,) * task.num_allies, (0,) * task.num_enemies, max_steps, shuffled=True
        )
        super().__init__(task, max_steps, bootstrap_at_limit, version)
        self.spec = self.spec._replace(
            idle_actions=(STOP,), first_target=FIRST_TARGET, slots=unit_slots(self.map)
        )

    def terminated(self, inner: Tree, dones: Mapping[str, Array]) -> Array:
        return self._outcome(inner).terminated[0]

    def won(self, inner: Tree, info: Mapping[str, Array]) -> Array:
        return self._outcome(inner).won[0]

    def world_state(self, inner: Tree, obs: Mapping[str, Array]) -> Array:
        return global_state(self.map, as_units(inner))[0]

    def alive(self, inner: Tree, dones: Mapping[str, Array]) -> Array:
        return inner.state.unit_alive[: self.task.num_allies]

    def _outcome(self, inner: Tree) -> TimeStep:
        return outcome(self.map, as_units(inner), as_units(inner))


def as_units(inner: Tree) -> Units:
    """One state of JaxMARL's SMAX as a batch of one of ours. Of last actions it keeps the attacks."""
    state = inner.state
    x, y = state.unit_positions.T
    fields = x, y, state.unit_health, state.unit_weapon_cooldowns, state.unit_types, state.prev_attack_actions
    return Units(*(field[:, None] for field in fields))


def make_smax(settings: SmaxSettings) -> JaxmarlEnv:
    smax = import_jaxmarl().environments.smax
    task = smax.HeuristicEnemySMAX(scenario=smax.map_name_to_scenario(settings.map))
    return SmaxEnv(task, settings.max_steps or STOCK_LIMIT, settings.bootstrap_at_limit, _version())


def make_particles(settings: JaxmarlSettings) -> JaxmarlEnv:
    return make_any(settings.model_copy(update={"id": PARTICLE_TASKS[settings.id]}))


def make_any(settings: JaxmarlSettings) -> JaxmarlEnv:
    """The task that a registered id or `package.module:Class` names."""
    jaxmarl = import_jaxmarl()
    try:
        with blaming(settings.id):
            return _adapted(jaxmarl, _factory(jaxmarl, settings.id)(**settings.kwargs), settings)
    except UserError:
        raise
    except Exception as error:  # The task is the user's code, and may raise anything.
        raise UserError(
            f"env.id={settings.id} could not be set up: {type(error).__name__}: {error}"
        ) from error


def _adapted(jaxmarl: ModuleType, task: Any, settings: JaxmarlSettings) -> JaxmarlEnv:
    _refuse_ignored_options(task, settings.kwargs)
    adapter = JaxmarlEnv
    if isinstance(task, jaxmarl.environments.SimpleMPE):
        adapter = ParticleEnv
    elif isinstance(task, jaxmarl.environments.HeuristicEnemySMAX):
        adapter = SmaxEnv
    # JaxMARL's tasks test their limit before they count the step.
    own_limit = getattr(task, "max_steps", None)
    limit = settings.max_steps or (int(own_limit) + 1 if own_limit else DEFAULT_LIMIT)
    return adapter(task, limit, settings.bootstrap_at_limit, _version())


def _factory(jaxmarl: ModuleType, name: str) -> Callable[..., Any]:
    if ":" in name:
        needed = "a MultiAgentEnv class: it needs `reset` and `step_env`"
        return own_class("env.id", name, lambda named: hasattr(named, "step_env"), needed)
    registered = match_name("env.id", name, jaxmarl.registered_envs)
    return lambda **kwargs: jaxmarl.make(registered, **kwargs)


def _refuse_ignored_options(task: Any, kwargs: Mapping[str, Any]) -> None:
    """The particle tasks swallow unknown options. Those they take are parameters or become attributes."""
    if not isinstance(task, import_jaxmarl().environments.SimpleMPE):
        return
    constructors = [vars(base)["__init__"] for base in type(task).__mro__[:-1] if "__init__" in vars(base)]
    known = {*vars(task), *(name for init in constructors for name in inspect.signature(init).parameters)}
    for name in kwargs.keys() - known:
        raise UserError(f"unknown setting env.kwargs.{name}.{nearest_hint(name, known)}")


def _version() -> str:
    return f"jaxmarl-{version('jaxmarl')}"
