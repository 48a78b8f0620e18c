"""Two-agent matrix games: one step on any table, or MAVEN's ten steps."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int, UInt32

from jaxlsvq.envs.protocol import Env
from jaxlsvq.settings.env import MatrixSettings, MultistepSettings
from jaxlsvq.types import EnvSpec, TimeStep, View

END = -1
"""The stage after an episode's last step."""

STEPS = 10


class MatrixGame(Env):
    """A game of G stages. At each, the joint action picks a payoff and the next stage. Play starts at 0.

    Both agents observe the stage's features. The state is those, multiplied by `state_scale`.
    """

    def __init__(
        self,
        payoff: Float[np.ndarray, "G rows columns"],
        successor: Int[np.ndarray, "G rows columns"],
        features: Float[np.ndarray, "G S"],
        spec: EnvSpec,
        state_scale: float = 1,
    ) -> None:
        self.state_scale = state_scale
        self.payoff, self.successor, self.features, self.spec = payoff, successor, features, spec

    def reset(self, noise: UInt32[Array, "B R"]) -> Int[Array, "B"]:
        return jnp.zeros(len(noise), jnp.int32)

    def step(
        self, state: Int[Array, "B"], action: Int[Array, "B 2"], noise: UInt32[Array, "B R"]
    ) -> tuple[Int[Array, "B"], TimeStep]:
        cell = state, action[:, 0], action[:, 1]
        after = jnp.asarray(self.successor, jnp.int32)[cell]
        return after, TimeStep(
            jnp.asarray(self.payoff, jnp.float32)[cell], after == END, jnp.zeros_like(after, bool)
        )

    def frame(self, state: Int[Array, "B"]) -> Int[Array, "B"]:
        return state

    def view(self, frame: Int[Array, "B"]) -> View:
        count = len(frame)
        seen = jax.nn.one_hot(frame, len(self.features)) @ self.features.astype(np.float32)
        legal = np.arange(self.spec.actions) < np.array(self.payoff.shape[1:])[:, None]
        return View(
            obs=jnp.stack([seen, seen], axis=1),
            legal=jnp.broadcast_to(legal, (count, *legal.shape)),
            state=self.state_scale * seen,
            alive=jnp.ones((count, 2), bool),
        )

    def first_step_values(self, gamma: float) -> Float[np.ndarray, "rows columns"]:
        """The return of each first joint action if the best play follows it."""
        values = np.zeros_like(self.payoff)
        for _ in range(self.spec.max_steps):
            best = values.max(axis=(1, 2))
            values = self.payoff + gamma * np.where(self.successor == END, 0, best[self.successor])
        return values[0]


def one_step_game(settings: MatrixSettings) -> MatrixGame:
    table = np.array(settings.payoff or _named_table(settings.game, settings.k or 0), float)
    spec = _spec(max(table.shape), features=1, max_steps=1)
    if settings.standardise:
        spec = spec._replace(reward_zero=float(table.mean()), reward_unit=float(table.std()) or 1)
    return MatrixGame(table[None], np.full((1, *table.shape), END), np.ones((1, 1)), spec, settings.state)


def multistep_game(settings: MultistepSettings) -> MatrixGame:
    """(0, 0) nine times and then (1, 1) earns 13; (1, 1) throughout earns 10. A payoff of 0 ends play."""
    stages = [(0, 0), *((step, branch) for branch in (0, 1) for step in range(1, STEPS))]
    payoff, successor = np.zeros((len(stages), 2, 2)), np.full((len(stages), 2, 2), END)
    features = np.zeros((len(stages), STEPS + 1 + 4))
    for index, (step, branch) in enumerate(stages):
        # The step, and the first joint action.
        features[index, [step, STEPS + 1 + 3 * branch]] = 1
        for action in (branch,) if step else (0, 1):
            payoff[index, action, action] = 1
            if step + 1 < STEPS:
                successor[index, action, action] = stages.index((step + 1, action))
    payoff[stages.index((STEPS - 1, 0))] = [[1, 1], [1, 4]]
    return MatrixGame(payoff, successor, features, _spec(2, features.shape[1], STEPS))


def _named_table(game: str | None, k: float) -> list[list[float]]:
    """Figure 3 of the DAVE paper."""
    if game == "II":
        return [[-k, 0, 10], [0, 2, 0], [8, 0, -k]]
    return [[8, -12, -12], [-12, k, 0], [-12, 0, k]]


def _spec(actions: int, features: int, max_steps: int) -> EnvSpec:
    return EnvSpec(
        agents=2,
        actions=actions,
        obs_size=features,
        state_size=features,
        noise_size=0,
        max_steps=max_steps,
        bootstrap_at_limit=False,
        has_wins=False,
        version="matrix-1",
    )
