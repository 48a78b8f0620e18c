"""What the trainer asks of an environment."""

from typing import Protocol

from jax import Array
from jaxtyping import UInt32

from jaxlsvq.types import Action, EnvSpec, TimeStep, Tree, View


class Env(Protocol):
    """B copies of a task, as pure functions. Every leaf of a state or frame has B as its first axis.

    `noise` is `spec.noise_size` fresh random words for each copy. The caller draws them for a whole
    rollout at once, which compiles and runs faster than splitting keys at every step.
    """

    spec: EnvSpec

    def reset(self, noise: UInt32[Array, "B R"]) -> Tree:
        """The states that begin new episodes."""

    def step(self, state: Tree, action: Action, noise: UInt32[Array, "B R"]) -> tuple[Tree, TimeStep]:
        """Advance one step, without resetting. What follows a finished episode is discarded."""

    def frame(self, state: Tree) -> Tree:
        """What replay stores of a state: the least from which `view` can be rebuilt."""

    def view(self, frame: Tree) -> View:
        """Observations, masks and the global state."""
