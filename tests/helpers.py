import functools
import json
import subprocess
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh
from jax.tree_util import Partial
from numpy.lib.recfunctions import repack_fields

from jaxlsvq.config_files import choices
from jaxlsvq.envs import make_env
from jaxlsvq.host.simulator import RESET, STEP
from jaxlsvq.learners import make_learner
from jaxlsvq.learners.protocol import Lesson
from jaxlsvq.runs.compose import compose_settings
from jaxlsvq.runs.program import Program, member_hypers
from jaxlsvq.training.rollout import begin, collect, noise_width, with_views
from jaxlsvq.training.update import PARTS, update

ALGOS = choices("algo")
STAND_INS = str(Path(__file__).parent / "stand_ins")
SMALL = (
    "algo.width=16 rollout.envs=8 rollout.window=6 update.per_rollout=4 "
    "replay.sequences=64 replay.batch=8 replay.warmup=8 eval.episodes=6"
)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def settings_of(*texts):
    return compose_settings(" ".join(texts).split())


def toy(name):
    return f"env=jaxmarl env.id=toy_tasks:{name}"


def hosted(name, kwargs=""):
    return f"env=pettingzoo env.id=host_tasks:{name} " + " ".join(
        f"env.kwargs.{each}" for each in kwargs.split()
    )


class Lane:
    """One simulator behind a real worker, driven without JAX."""

    def __init__(self, *texts):
        self.env = make_env(settings_of(*texts).env)

    def _run(self, kind, seed=0, action=0):
        return self.env.pool.run(np.array([(0, kind, seed, action)], self.env.pool.order))[0]

    def reset(self, seed):
        return self._run(RESET, seed)

    def step(self, action):
        return self._run(STEP, action=action)

    def random_episode(self, seed):
        rng, moments = np.random.default_rng(seed), [self.reset(seed)]
        while (last := moments[-1])["sound"] and not (last["terminated"] or last["truncated"]):
            moments.append(self.step((rng.random(last["legal"].shape) * last["legal"]).argmax(axis=1)))
        return repack_fields(np.array(moments))


def program_of(*texts, devices=(1, 1)):
    if np.prod(devices) > jax.device_count():
        pytest.skip("too few devices")
    mesh = Mesh(np.array(jax.devices()[: np.prod(devices)]).reshape(devices), ("members", "parts"))
    return Program(settings_of(*texts), mesh)


def words(seed, *shape):
    return np.random.default_rng(seed).integers(2**32, size=shape, dtype=np.uint32)


class Rig:
    """An environment, a learner with fresh weights and a way to gather batches, with no trainer."""

    def __init__(self, *texts):
        self.settings = settings_of(*texts)
        self.env = make_env(self.settings.env)
        self.learner = make_learner(self.settings.algo, self.env.spec)
        self.hyper = jax.tree.map(lambda values: values[0], member_hypers(self.settings))
        self.params = self.weights(0)

    def start(self, count):
        return jax.jit(lambda noise: begin(self.env, self.learner, noise))(
            words(0, count, self.env.spec.noise_size)
        )

    def weights(self, seed):
        """Random weights of a size at which every term matters. NumPy draws them, which compiles nothing."""

        def init():
            view = self.env.view(
                self.env.frame(self.env.reset(jnp.asarray(words(0, 1, self.env.spec.noise_size))))
            )
            return self.learner.init(jax.random.key(0), view)

        rng = np.random.default_rng(seed)

        def draw(leaf):
            inputs = leaf.shape[-2:][0]  # Stacked kernels have another axis first.
            return np.float32(rng.normal(size=leaf.shape) / np.sqrt(inputs))

        return jax.tree.map(draw, jax.eval_shape(init))

    def lesson(self, batch, target=None, env_steps=0):
        noise = words(3, batch.valid.shape[1], self.learner.lesson_noise_size)
        return Lesson(
            target or self.params, batch, self.hyper, np.int32(env_steps), noise, Partial(lambda whole: whole)
        )

    def mean_terms(self, params, lesson):
        """Every stage's terms, all at the same weights."""
        valid = lesson.batch.valid
        return {
            name: jnp.sum(jnp.where(valid, term, 0)) / valid.sum()
            for stage in self.learner.prelude + self.learner.main_stages
            for name, term in stage.loss(params, lesson).terms.items()
        }

    def updater(self):
        """One compiled update, as a function of the weights, the batch and the steps so far."""

        def step(weights, batch, env_steps):
            _, *rest, _ = self.lesson(batch)._replace(env_steps=env_steps)
            on_one_part = jax.vmap(
                lambda _: update(self.learner, self.settings.update, weights, *rest), axis_name=PARTS
            )
            return jax.tree.map(lambda leaf: leaf[0], on_one_part(jnp.zeros(1)))

        compiled = jax.jit(step)
        return lambda weights, batch, env_steps=0: jax.device_get(compiled(weights, batch, env_steps))

    def gather(self, steps, count=4, epsilon=1.0, whole=False, actors=None, seed=1):
        """(actors, batch of views, episode statistics)."""

        def run(params, actors, noise):
            actors, batch, stats = collect(self.env, self.learner, params, actors, epsilon, noise, whole)
            return actors, with_views(self.env, {}, batch), stats

        noise = words(seed, steps + 1, count, noise_width(self.env, self.learner))
        return jax.device_get(jax.jit(run)(self.params, actors or self.start(count), noise))


BATTLE = "env.map=3m env.max_steps=9 algo.width=8"


@functools.cache
def battle_batch():
    """Windows that begin mid-episode and hold shots, a time limit and a reset."""
    rig = Rig("algo=vdn", BATTLE, "env.bootstrap_at_limit=true")
    actors = rig.gather(6, count=3)[0]
    batch = rig.gather(6, count=3, actors=actors, seed=2)[1]
    assert batch.first.any()
    assert batch.carry.any()
    rng = np.random.default_rng(0)
    discount = batch.discount.copy()
    discount[2, 0] = 0  # One of the endings is a true one.
    return batch._replace(reward=np.float32(rng.random(batch.reward.shape)), discount=discount)


CHASE = "env=predator_prey env.max_steps=9 algo.width=8"


@functools.cache
def chase_batch():
    """The same, with continuous actions."""
    rig = Rig("algo=maddpg", CHASE)
    batch = rig.gather(6, count=3, actors=rig.gather(6, count=3)[0], seed=2)[1]
    return batch._replace(reward=np.float32(10 * np.random.default_rng(0).random(batch.reward.shape)))


def spoilt(batch, time_axis):
    """The batch of whole episodes with other values in all its padding."""
    valid = np.moveaxis(batch.valid, time_axis, 0)
    padding = np.moveaxis(~np.concatenate([np.ones_like(valid[:1]), valid]), 0, time_axis)

    def spoil(leaf, where=padding):
        where = where.reshape(where.shape + (1,) * (leaf.ndim - where.ndim))
        return np.where(where, ~leaf if leaf.dtype == bool else 1 - leaf, leaf)

    seen, last_action, extras = jax.tree.map(spoil, (batch.seen, batch.last_action, batch.extras))
    return batch._replace(
        seen=seen, last_action=last_action, extras=extras, reward=spoil(batch.reward, ~batch.valid)
    )


def command(name, *arguments):
    return [sys.executable, "-m", f"jaxlsvq.{name}", *map(str, arguments)]


def run(name, *arguments, status=0, **options):
    result = subprocess.run(
        command(name, *arguments), capture_output=True, text=True, timeout=3000, **options
    )
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def read_metrics(run_dir, without=()):
    lines = map(json.loads, (run_dir / "metrics.jsonl").read_text().splitlines())
    return [{name: value for name, value in line.items() if name not in without} for line in lines]


def saved(run_dir):
    return sorted(int(path.name) for path in (run_dir / "checkpoints").glob("*") if path.name.isdecimal())


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.002)


def assert_lowers_for_accelerators(program):
    """Export refuses host callbacks, and calls into libraries whose interface may change."""
    assert not program.trainer.in_turn, "that is the program for a CPU"
    for_accelerators = jax.export.export(program.jitted_chunk, platforms=("cuda", "tpu"))
    assert for_accelerators(program.shapes, program.hypers, np.int32(0), np.int32(0)).mlir_module_serialized


def assert_trees_close(left, right, **tolerance):
    assert jax.tree.structure(left) == jax.tree.structure(right)
    for (path, one), other in zip(jax.tree.leaves_with_path(left), jax.tree.leaves(right), strict=True):
        if not jnp.issubdtype(one.dtype, jax.dtypes.prng_key):
            np.testing.assert_allclose(
                one, other, err_msg=jax.tree_util.keystr(path), **{"rtol": 0, **tolerance}
            )
