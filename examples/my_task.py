"""An environment of one's own, as JaxMARL defines them. docs/extending.md says how to train on it."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxmarl.environments.multi_agent_env import MultiAgentEnv
from jaxmarl.environments.spaces import Discrete
from jaxtyping import Int


class Meeting(MultiAgentEnv):
    """Walkers on a line step left, wait or step right. Each sees its own cell. They win by sharing one."""

    max_steps = 8

    def __init__(self, walkers: int = 3, cells: int = 7) -> None:
        super().__init__(walkers)
        self.cells = cells
        self.action_spaces = dict.fromkeys(self.agents, Discrete(3))

    def reset(self, key: Array) -> tuple[dict[str, Array], Int[Array, "N"]]:
        places = jax.random.randint(key, (self.num_agents,), 0, self.cells)
        return self.get_obs(places), places

    def get_obs(self, places: Int[Array, "N"]) -> dict[str, Array]:
        return dict(zip(self.agents, jax.nn.one_hot(places, self.cells), strict=True))

    def get_avail_actions(self, places: Int[Array, "N"]) -> dict[str, Array]:
        reached = places[:, None] + jnp.array([-1, 0, 1])
        return dict(zip(self.agents, (reached >= 0) & (reached < self.cells), strict=True))

    def step_env(self, key: Array, places: Int[Array, "N"], actions: dict[str, Array]) -> tuple:
        places += jnp.stack([actions[agent] for agent in self.agents]) - 1
        met = jnp.all(places == places[0])
        rewards = dict.fromkeys(self.agents, met - 0.05)
        return self.get_obs(places), places, rewards, {"__all__": met}, {"won": met}
