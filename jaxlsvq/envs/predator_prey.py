"""FACMAC's cooperative predator-prey: predators share 10 for each touch of a scripted prey."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, UInt32

from jaxlsvq.envs.protocol import Env
from jaxlsvq.ops.choice import uniform
from jaxlsvq.ops.sampling import scramble
from jaxlsvq.settings.env import PredatorPreySettings
from jaxlsvq.types import EnvSpec, TimeStep, View

PREDATOR_RADIUS, PREY_RADIUS, OBSTACLE_RADIUS = 0.075, 0.05, 0.2
TOUCHING = PREDATOR_RADIUS + PREY_RADIUS
PREDATOR_FORCE = 3
PREDATOR_SPEED, PREY_SPEED = 1, 1.3
CONTACT_FORCE, CONTACT_MARGIN = 100, 0.001
DT, KEPT_SPEED = 0.1, 0.75
SIGHT = 1.5
REWARD = 10
STEPS = 25
ESCAPES_TRIED = 100


class World(NamedTuple):
    """Predators, then prey, then obstacles, which have no velocity. This is also the frame."""

    position: Float[Array, "B bodies 2"]
    velocity: Float[Array, "B movers 2"]


class PredatorPrey(Env):
    """Three predators and two obstacles for each prey, on a plane without walls."""

    def __init__(self, settings: PredatorPreySettings) -> None:
        self.predators, prey = settings.predators, settings.predators // 3
        self.movers, counts = self.predators + prey, [self.predators, prey, 2 * prey]
        self.radius = np.repeat(np.array([PREDATOR_RADIUS, PREY_RADIUS, OBSTACLE_RADIUS], np.float32), counts)
        self.extent = np.repeat(np.array([1, 1, 0.9], np.float32), counts)[:, None]
        self.top_speed = np.repeat(np.array([PREDATOR_SPEED, PREY_SPEED], np.float32), counts[:2])[:, None]
        obs_size = 2 * (sum(counts) + 1 + prey)
        self.spec = EnvSpec(
            agents=self.predators,
            actions=2,
            obs_size=obs_size,
            state_size=self.predators * obs_size,
            noise_size=2 * sum(counts),  # A step needs one for each prey.
            max_steps=settings.max_steps or STEPS,
            bootstrap_at_limit=settings.bootstrap_at_limit,
            has_wins=False,
            version="predator-prey-1",
            continuous=True,
        )

    def reset(self, noise: UInt32[Array, "B R"]) -> World:
        position = (2 * uniform(noise).reshape(len(noise), -1, 2) - 1) * self.extent
        return World(position, jnp.zeros_like(position[:, : self.movers]))

    def step(
        self, state: World, action: Float[Array, "B N 2"], noise: UInt32[Array, "B R"]
    ) -> tuple[World, TimeStep]:
        position, movers = state.position, self.movers
        away = position[:, :movers, None] - position[:, None]
        distance = _length(away)
        overlap = self.radius[:movers, None] + self.radius - distance
        contact = CONTACT_FORCE * CONTACT_MARGIN * jax.nn.softplus(overlap / CONTACT_MARGIN)
        force = jnp.concatenate([PREDATOR_FORCE * action, self._escapes(position, noise)], axis=1)
        force += jnp.sum(away * (contact / jnp.maximum(distance, 1e-12))[..., None], axis=2)

        velocity = KEPT_SPEED * state.velocity + DT * force
        velocity *= self.top_speed / jnp.maximum(_length(velocity)[..., None], self.top_speed)
        moved = position[:, :movers] + DT * velocity
        gaps = _length(moved[:, : self.predators, None] - moved[:, None, self.predators :])
        reward, no = (
            REWARD * jnp.sum(gaps < TOUCHING, axis=(1, 2), dtype=jnp.float32),
            jnp.zeros(len(gaps), bool),
        )
        return World(jnp.concatenate([moved, position[:, movers:]], axis=1), velocity), TimeStep(
            reward, no, no
        )

    def frame(self, state: World) -> World:
        return state

    def view(self, frame: World) -> View:
        """Own velocity and position; offsets of obstacles, other predators and prey; prey's velocities."""
        (position, velocity), agents, movers = frame, self.predators, self.movers
        offset = position[:, None] - position[:, :agents, None]
        visible = (_length(offset) <= SIGHT)[..., None]
        offset = jnp.where(visible, offset, 0)
        before_self = (np.arange(movers - 1) < np.arange(agents)[:, None])[..., None]
        parts = [
            velocity[:, :agents, None],
            position[:, :agents, None],
            offset[:, :, movers:],
            jnp.where(before_self, offset[:, :, : movers - 1], offset[:, :, 1:movers]),
            jnp.where(visible[:, :, agents:movers], velocity[:, None, agents:], 0),
        ]
        obs = jnp.concatenate(parts, axis=2).reshape(len(position), agents, -1)
        team = obs.shape[:2]
        return View(obs, jnp.ones((*team, 2), bool), obs.reshape(len(obs), -1), jnp.ones(team, bool))

    def _escapes(self, position: Array, noise: Array) -> Float[Array, "B prey 2"]:
        """Of many offsets in the unit disc that land on no predator, the farthest from the nearest one."""
        to_predators = position[:, None, : self.predators] - position[:, self.predators : self.movers, None]
        words = noise[:, : to_predators.shape[1], None]
        area, turn = (uniform(scramble(words, 2 * jnp.arange(ESCAPES_TRIED) + half)) for half in (0, 1))
        dx, dy = jnp.sqrt(area) * jnp.cos(2 * np.pi * turn), jnp.sqrt(area) * jnp.sin(2 * np.pi * turn)
        squared = (dx[:, :, None] - to_predators[..., :1]) ** 2 + (
            dy[:, :, None] - to_predators[..., 1:]
        ) ** 2
        nearest = _length(to_predators).argmin(axis=-1)[..., None, None]
        safe = jnp.all(squared >= TOUCHING**2, axis=2)
        best = jnp.where(safe, jnp.take_along_axis(squared, nearest, axis=2)[:, :, 0], -1).argmax(axis=-1)
        escape = jnp.concatenate(
            [jnp.take_along_axis(each, best[..., None], axis=-1) for each in (dx, dy)], axis=-1
        )
        return jnp.where(safe.any(axis=-1, keepdims=True), escape, 0)


def _length(vectors: Float[Array, "*batch 2"]) -> Float[Array, "*batch"]:
    return jnp.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)
