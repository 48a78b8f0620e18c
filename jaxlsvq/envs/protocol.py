"""What the trainer asks of an environment."""

from abc import ABC, abstractmethod

from jax import Array
from jaxtyping import Bool, UInt32

from jaxlsvq.ops.trees import select
from jaxlsvq.types import Action, EnvSpec, TimeStep, Tree, View


class Env(ABC):
    """B copies of a task, as pure functions. Every leaf of a state or frame has B as its first axis.

    `noise` is `spec.noise_size` fresh random words for each copy. The caller draws them for a whole
    rollout at once, which compiles and runs faster than splitting keys at every step.
    """

    spec: EnvSpec

    on_host = False
    """If so, the true state is in simulators that a call changes for good, and no checkpoint holds."""

    @abstractmethod
    def reset(self, noise: UInt32[Array, "B R"]) -> Tree:
        """The states that begin new episodes."""

    @abstractmethod
    def step(self, state: Tree, action: Action, noise: UInt32[Array, "B R"]) -> tuple[Tree, TimeStep]:
        """Advance one step, without resetting. What follows a finished episode is discarded."""

    @abstractmethod
    def frame(self, state: Tree) -> Tree:
        """What replay stores of a state: the least from which `view` can be rebuilt."""

    @abstractmethod
    def view(self, frame: Tree) -> View:
        """Observations, masks and the global state."""

    def proceed(
        self,
        state: Tree,
        action: Action,
        noise: UInt32[Array, "B R"],
        over: Bool[Array, "B"],
        restart: Bool[Array, "B"] | bool,
    ) -> tuple[Tree, TimeStep]:
        """Step the copies that are not `over`. Reset the others if `restart`, which only the host's vary."""
        stepped, step = self.step(state, action, noise)
        return select(~over, stepped, self.reset(noise) if restart else state), step

    @property
    def has_wins(self) -> bool:
        """Whether to report win rates. A simulator on the host shows that only as it plays."""
        return self.spec.has_wins

    def only_if(self, active: Bool[Array, ""] | bool) -> "Env":
        """The environment for calls whose results are discarded unless `active`."""
        return self

    def for_evaluation(self) -> "Env":
        """Copies that leave training's episodes alone."""
        return self

    def prepare(self, copies: int) -> None:
        """Start, in the background, whatever this many copies will need."""

    def check(self) -> None:
        """Raise whatever has made the latest calls' results useless."""

    def close(self) -> None:
        """End any processes."""
