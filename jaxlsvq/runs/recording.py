"""Greedy episodes of one member, kept step by step."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from jaxlsvq.runs.program import Program
from jaxlsvq.runs.scoring import member_policy
from jaxlsvq.runs.snapshot import Policy
from jaxlsvq.training.evaluation import episode_noise
from jaxlsvq.training.rollout import Actors, advance, begin
from jaxlsvq.training.scales import standardised
from jaxlsvq.types import Action, Tree


class Episode(NamedTuple):
    """T steps. `states` has the environment's T+1, and `subtask` is -1 for the dead."""

    states: Tree
    obs: Float[np.ndarray, "T N O"]
    action: Action
    subtask: Int[np.ndarray, "T N"] | None
    encoding: Float[np.ndarray, "T N D"] | None
    earned: Float[np.ndarray, "T"]
    won: Bool[np.ndarray, "T"]


def record(program: Program, policy: Policy, member: int, numbers: range) -> list[Episode]:
    """The episodes that `evaluate` plays under these numbers. One that breaks ends there."""
    env, learner = program.env.for_evaluation(), program.learner
    params, occasion = member_policy(policy, member)

    def noise(step: Array | int) -> Array:
        seed = jnp.uint32(program.seeds[member])
        return episode_noise(env, learner, seed, jnp.int32(occasion), step, jnp.array(numbers))

    @jax.jit
    def step(params: Tree, before: Actors, count: Array) -> tuple[Actors, Episode, Array]:
        after, transition = advance(env, learner, params, before, noise(count), None, False)
        view = env.view(env.frame(before.env_state))
        encoding = learner.encoding(params, after.carry, standardised(params, view))
        kept = (
            after.env_state,
            view.obs,
            after.last_action,
            transition.subtask,
            encoding,
            after.earned,
            after.won,
        )
        return after, Episode(*kept), transition.valid  # type: ignore[arg-type]

    actors = jax.jit(lambda: begin(env, learner, noise(0)))()
    start, steps, lengths = jax.device_get(actors.env_state), list[Episode](), np.zeros(len(numbers), int)
    while not np.all(actors.over):
        actors, kept, valid = step(params, actors, len(steps) + 1)
        steps.append(jax.device_get(kept))
        lengths += np.asarray(valid)
    program.env.check()
    rows = jax.tree.map(lambda *rows: np.stack(rows), *steps)

    def one(index: int, length: int) -> Episode:
        own = jax.tree.map(lambda leaf: leaf[:length, index], rows)
        states = jax.tree.map(lambda first, rest: np.concatenate([first[[index]], rest]), start, own.states)
        return own._replace(states=states)

    return [one(index, length) for index, length in enumerate(lengths) if length]
