"""One moment of a battle or a particle task, drawn from above."""

from abc import ABC, abstractmethod
from collections import Counter
from itertools import cycle

import jax
import matplotlib
import numpy as np
from jaxtyping import Bool, Float, Int
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch, Rectangle, RegularPolygon

from jaxlsvq.envs.battle.env import BattleEnv
from jaxlsvq.envs.battle.maps import MAP_SIZE
from jaxlsvq.envs.battle.physics import targets
from jaxlsvq.envs.jaxmarl_tasks import ParticleEnv
from jaxlsvq.envs.predator_prey import PredatorPrey
from jaxlsvq.envs.protocol import Env
from jaxlsvq.errors import UserError
from jaxlsvq.runs.recording import Episode

# The teams are dark and white, which leaves the colours to subtasks.
ALLY, ENEMY, SCENERY, HEALTH, SHIELD = "#1b2233", "white", "#c8c8c8", "#2e9e44", "#58a6ff"
FIRE = {ALLY: ALLY, ENEMY: "#d0342c"}
NAMED_SUBTASKS = 16
CORNERS = (24, 4, 3, 5, 6, 7)
"""Of the shape for each kind of unit in a battle, from the commonest down."""


def subtask_colours(count: int) -> Float[np.ndarray, "K 4"]:
    """The same in every picture."""
    if count <= 10:
        return matplotlib.colormaps["tab10"](np.arange(count))
    return matplotlib.colormaps["turbo"](np.linspace(0, 1, count))


def subtask_key(seen: Int[np.ndarray, "..."], colours: Float[np.ndarray, "K 4"]) -> list[Artist]:
    """A legend's entries for the first few subtasks that are in use."""
    used = np.unique(seen[seen >= 0])[:NAMED_SUBTASKS]
    return [Patch(color=colours[each], label=f"subtask {each}") for each in used]


class Scene(ABC):
    """An episode. Agents are the first bodies, ringed by subtask."""

    places: Float[np.ndarray, "T+1 bodies 2"]
    present: Bool[np.ndarray, "T+1 bodies"]
    radius: Float[np.ndarray, "bodies"]
    margin: float

    def __init__(self, episode: Episode, subtasks: int) -> None:
        self.episode, self.colours = episode, subtask_colours(subtasks)

    def draw(self, axes: Axes, row: int, closely: bool = False) -> None:
        """In a square that holds the whole episode, or `closely` this moment alone."""
        shown = self.places[row][self.present[row]] if closely else self.places[self.present]
        low, high = shown.min(axis=0), shown.max(axis=0)
        x, y = (low + high)[:, None] / 2 + np.array([-1, 1]) * (np.max(high - low) / 2 + self.margin)
        self._draw_bodies(axes, row)
        axes.set(xlim=x, ylim=y, xticks=[], yticks=[], aspect="equal")
        axes.spines[:].set(visible=True, color=SCENERY)
        if self.episode.subtask is not None and row < len(self.episode.subtask):
            for agent in np.flatnonzero((subtask := self.episode.subtask[row]) >= 0):
                ring = Circle(self.places[row, agent], self.radius[agent] + self.margin / 8, zorder=2)
                axes.add_patch(ring).set(color=self.colours[subtask[agent]], linewidth=0)

    def legend(self) -> list[Artist]:
        subtask = self.episode.subtask
        return [*self.key(), *([] if subtask is None else subtask_key(subtask, self.colours))]

    @abstractmethod
    def key(self) -> list[Artist]:
        """What the shapes and colours stand for, subtasks apart."""

    @abstractmethod
    def _draw_bodies(self, axes: Axes, row: int) -> None: ...


class BattleScene(Scene):
    margin = 2.0

    def __init__(self, env: BattleEnv, episode: Episode, subtasks: int) -> None:
        super().__init__(episode, subtasks)
        self.map, self.units = env.map, episode.states.units
        self.places = np.stack([self.units.x, self.units.y], axis=-1)
        self.kinds, self.present = self.units.kind[0], self.units.alive
        self.radius = np.array([self.map.roster[kind].radius for kind in self.kinds])
        by_count = [kind for kind, _ in Counter(self.kinds.tolist()).most_common()]
        self.corners = dict(zip(by_count, cycle(CORNERS)))
        # A row shows the orders of the step that leaves it. Rows take the place of environments.
        later = jax.tree.map(lambda leaf: leaf[1:].T, self.units)
        self.target, self.aims = (np.transpose(each) for each in targets(self.map, later, later.action))

    def key(self) -> list[Artist]:
        kinds = [_mark(self.map.roster[kind].name, ALLY, corners) for kind, corners in self.corners.items()]
        lines = {"our attack": FIRE[ALLY], "their attack": FIRE[ENEMY]}
        lines |= {"healing": HEALTH} if self.map.has("heals") else {}
        return [
            *kinds,
            _mark("enemy", ENEMY),
            *(Line2D([], [], c=c, lw=1, label=n) for n, c in lines.items()),
        ]

    def _draw_bodies(self, axes: Axes, row: int) -> None:
        ground = self.map.ground.terrain.ground.T if self.map.ground else np.ones((1, 1))
        shades, whole = ListedColormap([SCENERY, "white"]), (0, MAP_SIZE) * 2
        axes.set_facecolor(SCENERY)
        axes.imshow(ground, shades, vmin=0, vmax=1, origin="lower", extent=whole, interpolation="nearest")
        places = self.places[row]
        for index in np.flatnonzero(self.present[row]):
            kind, (x, y) = self.kinds[index], places[index]
            unit, team = self.map.roster[kind], ALLY if index < len(self.map.allies) else ENEMY
            body = RegularPolygon((x, y), self.corners[kind], radius=unit.radius, fc=team, ec=ALLY, lw=0.8)
            axes.add_patch(body).set_zorder(3)
            bars = [(SCENERY, 1.0, 0.0), (HEALTH, self.units.health[row, index] / unit.health, 0)]
            if unit.shield:
                bars.append((SHIELD, self.units.shield[row, index] / unit.shield, 0.15))
            for colour, share, above in bars:
                corner = x - 0.45, y + unit.radius + 0.1 + above
                axes.add_patch(Rectangle(corner, 0.9 * share, 0.15, fc=colour, zorder=4))
            if row < len(self.aims) and self.aims[row, index]:
                ends = places[[index, self.target[row, index]]].T
                axes.plot(
                    *ends, c=HEALTH if unit.heals else FIRE[team], lw=1.5 if unit.heals else 0.6, alpha=0.6
                )


class ParticleScene(Scene):
    """`groups` gives the name, colour and count of each kind of body, in order."""

    margin = 0.3

    def __init__(
        self, episode: Episode, subtasks: int, places: np.ndarray, radius: np.ndarray, groups: list[tuple]
    ) -> None:
        super().__init__(episode, subtasks)
        self.places, self.radius, self.groups = places, np.asarray(radius), groups
        self.present = np.ones(places.shape[:2], bool)

    def key(self) -> list[Artist]:
        return [_mark(name, colour) for name, colour, _ in self.groups]

    def _draw_bodies(self, axes: Axes, row: int) -> None:
        colours = [colour for _, colour, count in self.groups for _ in range(count)]
        for place, radius, colour in zip(self.places[row], self.radius, colours, strict=True):
            axes.add_patch(Circle(place, radius, fc=colour, ec=ALLY, lw=0.6, zorder=4 - radius))


DRAWN = (BattleEnv, PredatorPrey, ParticleEnv)


def refuse_undrawn(env: Env) -> None:
    if not isinstance(env, DRAWN):
        raise UserError("only env=smax (with env.engine=native), predator_prey and mpe can be drawn.")


def scene_of(env: Env, episode: Episode, subtasks: int) -> Scene:
    if isinstance(env, BattleEnv):
        return BattleScene(env, episode, subtasks)
    if isinstance(env, PredatorPrey):
        prey, obstacles = env.movers - env.predators, len(env.radius) - env.movers
        groups = [("predator", ALLY, env.predators), ("prey", ENEMY, prey), ("obstacle", SCENERY, obstacles)]
        return ParticleScene(episode, subtasks, episode.states.position, env.radius, groups)
    assert isinstance(env, ParticleEnv)
    groups = [("agent", ALLY, env.task.num_agents), ("landmark", SCENERY, env.task.num_landmarks)]
    return ParticleScene(episode, subtasks, episode.states.inner.p_pos, env.task.rad, groups)


def _mark(name: str, colour: str, corners: int = 24) -> Line2D:
    return Line2D([], [], linestyle="", marker=(corners, 0, 0), mfc=colour, mec=ALLY, label=name)
