"""A trained team that acts, one step at a time, on observations that the caller brings."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Int

from jaxlsvq.errors import UserError
from jaxlsvq.learners.protocol import Learner, Situation
from jaxlsvq.training.evaluation import MIDDLE_WORD
from jaxlsvq.training.rollout import no_action
from jaxlsvq.training.scales import standardised
from jaxlsvq.types import Action, EnvSpec, Params, Tree, View, view_shapes


class Memory(NamedTuple):
    """What a team carries from one step of an episode to the next."""

    carry: Tree
    last_action: Action
    clock: Int[Array, "1"]


class Team:
    """The greedy policy of one member. `act` is pure, so it may be used under `jit` and `vmap`."""

    def __init__(self, learner: Learner, spec: EnvSpec, params: Params) -> None:
        self.learner, self.spec, self.params = learner, spec, jax.device_put(params)
        self._step = jax.jit(self._decide)

    def act(
        self,
        obs: ArrayLike,
        legal: ArrayLike | None = None,
        memory: Memory | None = None,
        state: ArrayLike | None = None,
    ) -> tuple[Action, Memory]:
        """The actions [N], or [N, A] within ±1, and the memory to pass next. None begins an episode.

        `obs` is [N, O], and `legal` [N, A] is all true by default. Only MAVEN may need `state` [S].
        """
        if state is None and self.learner.acts_on_state:
            raise UserError("this policy chooses its latent from the state, so `act` needs `state`.")
        view = View._make(
            map(_as_row, View._fields, (obs, legal, state, None), view_shapes(self.spec), strict=True)
        )
        start = memory or Memory(self.learner.initial_carry(1), no_action(self.spec, 1), jnp.zeros(1, int))
        return self._step(self.params, view, start)

    def _decide(self, params: Params, view: View, memory: Memory) -> tuple[Action, Memory]:
        noise = jnp.full((1, self.learner.noise_size), MIDDLE_WORD, jnp.uint32)
        now = Situation(standardised(params, view), memory.last_action, memory.clock, noise, None)
        action, carry, _ = self.learner.act(params, memory.carry, now)
        played = action.clip(-1, 1) if self.spec.continuous else action
        return played[0], Memory(carry, action, memory.clock + 1)


def _as_row(name: str, value: Any, like: Any) -> Array:
    if value is None:
        return jnp.ones(like.shape, like.dtype)
    array = jnp.asarray(value, like.dtype)
    if array.shape != like.shape[1:]:
        raise UserError(f"{name} has shape {array.shape}, and this policy takes {like.shape[1:]}.")
    return array[None]
