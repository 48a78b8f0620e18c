"""The compiled programs of a run, for all members on a mesh of devices."""

import ctypes
import platform
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any, Literal

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jax.stages import Compiled, Lowered
from jaxtyping import Int

from jaxlsvq.envs import make_env
from jaxlsvq.errors import UserError
from jaxlsvq.learners import make_learner
from jaxlsvq.ops.trees import each_member
from jaxlsvq.own import blaming
from jaxlsvq.runs import hosts
from jaxlsvq.runs.cache import keep_compiled_programs
from jaxlsvq.runs.devices import MEMBERS, compiler_options, make_mesh, on_cpu, usable_cores
from jaxlsvq.settings import Settings, flatten
from jaxlsvq.settings.host import HostSettings
from jaxlsvq.settings.sweep import TRACED
from jaxlsvq.training.evaluation import Scores, play
from jaxlsvq.training.iteration import Trainer, TrainState
from jaxlsvq.training.update import PARTS
from jaxlsvq.types import Hyper, Params, Tree

type Function = Literal["init", "chunk", "play"]

WAVE = 256
"""The most evaluation episodes that a member plays at once, which bounds their memory."""

SHARED, BY_MEMBER, BY_PART = PartitionSpec(), PartitionSpec(MEMBERS), PartitionSpec(MEMBERS, PARTS)
STATE_LAYOUT = TrainState._make(
    BY_PART if field in ("actors", "ring") else BY_MEMBER for field in TrainState._fields
)
COMMON = {
    "lr": "lr",
    **{name: f"update.{name}" for name in ("clip", "average_rate")},
    **{name: f"algo.{name}" for name in ("gamma", "td_lambda", "reward_scale")},
    **{f"epsilon_{name}": f"epsilon.{name}" for name in ("start", "end", "steps")},
}
"""The setting behind each field of `Hyper`."""


def member_hypers(settings: Settings) -> Hyper:
    """The traced settings, one value for each member."""
    named, points = flatten(settings.model_dump()), settings.points
    values: dict[str, Any] = {
        name: np.array([point.get(name, named[name]) for point in points], np.float32)
        for name in sorted(TRACED & named.keys())
    }
    common = {field: values.pop(name) for field, name in COMMON.items()}
    return Hyper(**common, own={name.removeprefix("algo."): each for name, each in values.items()})


def _placed(value: Tree, sharding: NamedSharding) -> jax.Array:
    """Unlike `device_put`, this sends nothing between processes."""
    return jax.make_array_from_callback(value.shape, sharding, value.__getitem__)


class Program:
    """Builds the environment and the learner at once, and compiles each function when it is first needed."""

    def __init__(self, settings: Settings, mesh: Mesh | None = None) -> None:
        self.settings = settings
        keep_compiled_programs()
        # The mesh comes first: importing JaxMARL starts the backend.
        on_host = isinstance(settings.env, HostSettings)
        if on_host and hosts.count() > 1:
            raise UserError(f"env={settings.env.name} runs on one host, so it cannot be --distributed.")
        self.mesh = mesh or (
            make_mesh(1, 1) if on_host else make_mesh(settings.members, settings.rollout.parts)
        )
        self.env = make_env(settings.env, usable_cores())
        self.learner = make_learner(settings.algo, self.env.spec)
        self.trainer = Trainer(settings, self.env, self.learner, on_cpu(self.mesh))
        self.seeds = np.array(settings.seeds, np.uint32)
        self.hypers = self._shared_out(member_hypers(settings), BY_MEMBER)
        splits = self.mesh.shape[PARTS]
        waves = -(-settings.eval.episodes // (settings.rollout.envs if on_host else WAVE))
        self._wave = -(-settings.eval.episodes // (waves * splits)) * splits
        self._compiled: dict[Function, Compiled] = {}

    @cached_property
    def shapes(self) -> TrainState:
        """The state's shapes, types and places on the mesh. Finding them compiles nothing."""

        def placed(spec: PartitionSpec, leaf: jax.ShapeDtypeStruct) -> jax.ShapeDtypeStruct:
            return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=NamedSharding(self.mesh, spec))

        shapes = self._traced_init.out_info
        return jax.tree.map(placed, jax.tree.broadcast(STATE_LAYOUT, shapes), shapes)

    def init(self) -> TrainState:
        return self.compiled("init")(self._shared_out(self.seeds, BY_MEMBER), self.hypers)

    def chunk(self, state: TrainState, goal: int, most_rollouts: int) -> TrainState:
        """Train until every member has `goal` steps, or for `most_rollouts`. `state` is donated."""
        return self.compiled("chunk")(state, self.hypers, np.int32(goal), np.int32(most_rollouts))

    def evaluate(self, params: Params, occasions: Int[np.ndarray, "M"]) -> Scores:
        """The scores [M, episodes] of exactly `eval.episodes` greedy episodes for each member."""
        count = self.settings.eval.episodes
        waves = [
            hosts.gathered(self.compiled("play")(params, *self._wave_inputs(occasions, first)))
            for first in range(0, count, self._wave)
        ]
        scores = jax.tree.map(lambda *parts: np.concatenate(parts, axis=1)[:, :count], *waves)
        self.env.check()
        return scores

    def place(self, values: Tree, like: Tree) -> Tree:
        """Host arrays on the devices where the arrays or shapes of `like` are."""
        return jax.tree.map(lambda value, leaf: _placed(value, leaf.sharding), values, like)

    def compiled(self, name: Function) -> Compiled:
        self.compile(name)
        return self._compiled[name]

    def compile(self, *names: Function) -> None:
        """Compile them side by side: XLA frees the interpreter as it works."""
        missing = [name for name in names if name not in self._compiled]
        if missing:
            with ThreadPoolExecutor() as pool:
                jobs = {
                    name: pool.submit(self.lower(name).compile, compiler_options(self.mesh, name == "init"))
                    for name in missing
                }
            self._compiled |= {name: job.result() for name, job in jobs.items()}
            if platform.libc_ver()[0] == "glibc":
                # It would otherwise hold on to most of a gigabyte that the compiler has freed.
                ctypes.CDLL(None).malloc_trim(0)

    def lower(self, name: Function) -> Lowered:
        if name == "init":
            return self._traced_init.lower()
        if name == "chunk":
            return self.jitted_chunk.lower(self.shapes, self.hypers, np.int32(0), np.int32(0))
        episodes_of = partial(play, self.env.for_evaluation(), self.learner)
        scores = self._spread(episodes_of, (BY_MEMBER, BY_MEMBER, BY_MEMBER, PartitionSpec(PARTS)), BY_PART)
        return jax.jit(scores).lower(self.shapes.weights.average, *self._wave_inputs(self.seeds, 0))

    @cached_property
    def jitted_chunk(self) -> jax.stages.Wrapped:
        chunk = self._spread(self.trainer.chunk, (STATE_LAYOUT, BY_MEMBER, SHARED, SHARED), STATE_LAYOUT)
        return jax.jit(chunk, donate_argnums=0)

    def _wave_inputs(self, occasions: np.ndarray, first: int) -> tuple[Tree, ...]:
        episodes = np.arange(first, first + self._wave, dtype=np.int32)
        by_member = self._shared_out((self.seeds, np.asarray(occasions, np.int32)), BY_MEMBER)
        return *by_member, self._shared_out(episodes, PartitionSpec(PARTS))

    def _shared_out(self, values: Tree, spec: PartitionSpec) -> Tree:
        return jax.tree.map(lambda value: _placed(value, NamedSharding(self.mesh, spec)), values)

    @cached_property
    def _traced_init(self) -> jax.stages.Traced:
        init = self._spread(partial(each_member, self.trainer.init), (BY_MEMBER, BY_MEMBER), STATE_LAYOUT)
        # This is the first trace of all of a user's code.
        with blaming(*self.settings.algo.own_ids):
            return jax.jit(init).trace(self._shared_out(self.seeds, BY_MEMBER), self.hypers)

    def _spread(self, function: Callable, inputs: Tree, outputs: Tree) -> Callable:
        # Without `check_vma`, gradients stay local until the update sums them, once.
        return jax.shard_map(function, mesh=self.mesh, in_specs=inputs, out_specs=outputs, check_vma=False)
