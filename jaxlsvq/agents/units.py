"""Weights shared across the units in an observation, so that what is learnt about one holds for all."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from jaxlsvq.ops.layers import fan_in_uniform, product
from jaxlsvq.types import Tree, UnitSlots

TEAMS = ("allies", "enemies")

BY_NUMBER = 0.1
"""How much a head may favour one target for its number alone. A healer's targets have nothing else."""


class UnitReader:
    """Embeds each unit in sight as z = ReLU(W·[features, distance, 1]), with one W for each team."""

    def __init__(self, slots: UnitSlots, width: int) -> None:
        self.slots, self.width = slots, width
        self.spans = dict(zip(TEAMS, (slice(slots.allies), slice(slots.allies, None)), strict=True))
        self.end = (slots.allies + slots.enemies) * slots.features

    def init(self, key: Array, hidden_width: int) -> Tree:
        inputs, (query_key, *keys) = self.slots.features + 2, jax.random.split(key, 3)
        kernels = ({"kernel": fan_in_uniform(inputs)(key, (inputs, self.width))} for key in keys)
        query = fan_in_uniform(hidden_width)(query_key, (hidden_width, self.width))
        return {**dict(zip(TEAMS, kernels, strict=True)), "query": query}

    def summary(self, weights: Tree, obs: Float[Array, "*batch O"]) -> Float[Array, "*batch inputs"]:
        """The agent's own features, and the sum of each team's embeddings (Zaheer et al., 2017)."""
        teams = (self._embedded(weights, obs, team) for team in TEAMS)
        sums = [each.sum(axis=1) / max(each.shape[1], 1) ** 0.5 for each in teams]
        return jnp.concatenate(
            [obs[..., self.end :], *(each.reshape(*obs.shape[:-1], -1) for each in sums)], -1
        )

    def attack_values(
        self,
        weights: Tree,
        numbered: Float[Array, "*batch E"],
        hidden: Float[Array, "*batch H"],
        obs: Float[Array, "*batch O"],
    ) -> Float[Array, "*batch E"]:
        """A head's `numbered` values drawn towards their mean, plus a pointer hᵀPz (Vinyals et al., 2015)."""
        query = product(hidden, weights["query"]).reshape(-1, self.width)
        appeal = jnp.einsum("red,rd->re", self._embedded(weights, obs, "enemies"), query)
        mean = numbered.mean(axis=-1, keepdims=True)
        return mean + BY_NUMBER * (numbered - mean) + appeal.reshape(numbered.shape)

    def enemy(
        self, weights: Tree, obs: Float[Array, "*batch O"], number: Int[Array, "*batch"]
    ) -> Float[Array, "*batch D"]:
        """The embedding of the enemy of that number, or zeros if there is none."""
        chosen = jax.nn.one_hot(number.reshape(-1), self.slots.enemies)
        enemies = self._embedded(weights, obs, "enemies")
        return jnp.sum(chosen[..., None] * enemies, axis=1).reshape(*number.shape, self.width)

    def _embedded(self, weights: Tree, obs: Array, team: str) -> Float[Array, "rows units D"]:
        rows = obs.reshape(-1, obs.shape[-1])[:, : self.end]
        units = rows.reshape(len(rows), -1, self.slots.features)[:, self.spans[team]]
        health, east, north = units[..., :1], units[..., 1:2], units[..., 2:3]
        # The bias is that of a unit in sight, so an empty slot's embedding is zero.
        inputs = jnp.concatenate([units, jnp.sqrt(east**2 + north**2), health > 0], axis=-1)
        kernel = weights[team]["kernel"]
        return jax.nn.relu(inputs.reshape(-1, len(kernel)) @ kernel).reshape(*units.shape[:2], self.width)
