"""Simulators in worker processes as an `Env`: one host callback a step, for all members and environments."""

import math
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.custom_batching import custom_vmap
from jax.experimental import io_callback
from jaxtyping import Bool, UInt8, UInt32

from jaxlsvq.envs.protocol import Env
from jaxlsvq.errors import UserError
from jaxlsvq.host.pool import Pool, Recipe
from jaxlsvq.host.simulator import IDLE, RESET, STEP
from jaxlsvq.ops.trees import select
from jaxlsvq.settings.host import HostSettings, WorkerSettings
from jaxlsvq.types import Action, EnvSpec, TimeStep, View

FOOTBALL_INSTALL = (
    "pip install setuptools wheel psutil && "
    "pip install --no-build-isolation gfootball==2.10.2 gym==0.25.2 six\n"
    "It needs system packages, and the system's Python. In a checkout, `make football` installs all: "
    "then set env.python=.venv-football/bin/python."
)
APART = "Its protobuf conflicts with ours, so give it a virtual environment of its own, and set env.python."
SIMULATORS = {
    "pettingzoo": ("NamedTask", "pip install pettingzoo"),
    "mamujoco": ("Body", "pip install gymnasium-robotics"),
    "grf": ("Football", FOOTBALL_INSTALL),
    "smac": (
        "Smac",
        f"pip install git+https://github.com/oxwhirl/smac.git\nPyPI's smac is another project. {APART}",
    ),
    "smacv2": ("SmacV2", f"pip install git+https://github.com/oxwhirl/smacv2.git\n{APART}"),
    "smaclite": (
        "SmacLite",
        "pip install git+https://github.com/uoe-agents/smaclite.git && pip install -U rtree",
    ),
}
"""Each one's class in `jaxlsvq.host`, and how to install it."""


def _packed(fields: dict[str, Array], layout: np.dtype) -> UInt8[Array, "*lanes bytes"]:
    """Rows as NumPy lays them out. A callback costs far more for each array than for each byte."""
    lanes = fields["kind"].shape
    columns = (jnp.astype(fields[name], layout[name].base).reshape(*lanes, -1) for name in layout.names or ())
    return jnp.concatenate([column.view(jnp.uint8) for column in columns], axis=-1)


def _unpacked(rows: UInt8[Array, "*lanes bytes"], layout: np.dtype) -> dict[str, Array]:
    return {
        name: rows[..., start : start + of.itemsize].view(of.base).reshape(rows.shape[:-1] + of.shape)
        for name, (of, start, *_) in (layout.fields or {}).items()
    }


@dataclass
class HostEnv(Env):
    """The state is the latest view. A simulator is known by its place in the batch, members included."""

    pool: Pool
    spec: EnvSpec
    evaluating: bool = False
    active: Bool[Array, ""] | bool = True

    on_host = True

    @property
    def has_wins(self) -> bool:
        return self.pool.judged

    def only_if(self, active: Bool[Array, ""] | bool) -> "HostEnv":
        return replace(self, active=active)

    def for_evaluation(self) -> "HostEnv":
        return replace(self, evaluating=True)

    def reset(self, noise: UInt32[Array, "B R"]) -> View:
        action = self.pool.order["action"]
        return self._call(
            jnp.full(len(noise), RESET), noise, jnp.zeros((len(noise), *action.shape), action.base)
        )[0]

    def step(self, state: View, action: Action, noise: UInt32[Array, "B R"]) -> tuple[View, TimeStep]:
        return self.proceed(state, action, noise, jnp.zeros(len(noise), bool), restart=False)

    def proceed(
        self,
        state: View,
        action: Action,
        noise: UInt32[Array, "B R"],
        over: Bool[Array, "B"],
        restart: Bool[Array, "B"] | bool,
    ) -> tuple[View, TimeStep]:
        view, step, sound = self._call(jnp.where(over, jnp.where(restart, RESET, IDLE), STEP), noise, action)
        return select(sound, view, state), step._replace(broken=~over & ~sound)

    def frame(self, state: View) -> View:
        return state

    def view(self, frame: View) -> View:
        return frame

    def prepare(self, copies: int) -> None:
        self.pool.start(copies)

    def check(self) -> None:
        if self.pool.gave_up:
            raise self.pool.gave_up

    def close(self) -> None:
        self.pool.close()

    def _call(self, kind: Array, noise: Array, action: Array) -> tuple[View, TimeStep, Array]:
        # Left to itself, `vmap` would call the host for one member after another.
        @custom_vmap
        def call(kind: Array, seed: Array, action: Array) -> dict[str, Array]:
            slot = 2 * jnp.arange(kind.size).reshape(kind.shape) + self.evaluating
            orders = _packed({"slot": slot, "kind": kind, "seed": seed, "action": action}, self.pool.order)
            replies = jax.ShapeDtypeStruct((*kind.shape, self.pool.reply.itemsize), jnp.uint8)
            return _unpacked(io_callback(self._run, replies, orders), self.pool.reply)

        @call.def_vmap
        def for_all_members(members: int, batched: list[bool], *given: Array) -> tuple[dict, dict]:
            whole = (
                each if has_axis else jnp.broadcast_to(each, (members, *each.shape))
                for each, has_axis in zip(given, batched, strict=True)
            )
            replies = call(*whole)
            return replies, dict.fromkeys(replies, True)

        got = call(jnp.where(self.active, kind, IDLE), noise[:, 0], action)
        # A blank view may reach a learner, masked out. With no legal action, gradients would be NaN.
        view = View(got["obs"], select(got["sound"], got["legal"], True), got["state"], got["alive"])
        return view, TimeStep(got["reward"], got["terminated"], got["won"], got["truncated"]), got["sound"]

    def _run(self, orders: UInt8[Array, "*lanes bytes"]) -> UInt8[np.ndarray, "*lanes reply"]:
        """This never raises, which would cost the trainer its donated state. `check` does, later."""
        pool, lanes = self.pool, orders.shape[:-1]
        try:
            replies = pool.run(np.asarray(orders).view(pool.order).ravel())
        except BaseException as error:
            pool.gave_up, replies = error, np.zeros(math.prod(lanes), pool.reply)
        if pool.gave_up and self.evaluating:
            # Or it would replay its broken episodes for ever. Nobody reads these scores.
            replies["sound"] = replies["terminated"] = True
        return replies.view(np.uint8).reshape(*lanes, -1)


def make_hosted(settings: HostSettings, cores: int) -> HostEnv:
    python = shutil.which(Path(settings.python).expanduser()) if settings.python else sys.executable
    if not python:
        raise UserError(
            f"env.python={settings.python} is not a program. Give a path such as venv/bin/python."
        )
    kind, install = SIMULATORS[settings.name]
    options = settings.model_dump(exclude={*WorkerSettings.model_fields, "name", "bootstrap_at_limit"})
    recipe = Recipe(
        f"env={settings.name}", f"jaxlsvq.host.{settings.name}:{kind}", options, f"Install it with: {install}"
    )
    pool = Pool(recipe, str(python), settings.workers or cores, settings.timeout_s, settings.max_failures)
    spec = EnvSpec(
        **pool.task._asdict(), noise_size=1, bootstrap_at_limit=settings.bootstrap_at_limit, has_wins=True
    )
    return HostEnv(pool, spec)
