"""Walls on a grid of cells: keeping units out of them, and finding ways around them."""

from functools import cached_property

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from jaxlsvq.settings.battle import GROUND, MAP_CELLS

AROUND = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1), (0, 0))
"""A cell's neighbours, sides before corners, and then itself."""

STRAIGHT = AROUND.index((0, 0))
TOLERANCE = 0.01
"""How far a body may reach into a wall."""

LONGEST_MOVE = 1.25
"""In radii, in a tick. No body can then get across a wall, or between two that touch at a corner."""

Places = Float[Array, "U B"]


class Terrain:
    """Cell (x, y) covers [x, x+1) by [y, y+1). The last row of the text is y = 0. All else is wall."""

    def __init__(self, text: str) -> None:
        drawn = np.array([list(row) for row in reversed(text.split())]).T == GROUND
        self.ground = np.pad(drawn, [(0, MAP_CELLS - size) for size in drawn.shape])
        walled = np.pad(~self.ground, 1, constant_values=True)
        self._walls_around = np.stack(
            [np.roll(walled, (-dx, -dy), (0, 1))[1:-1, 1:-1].ravel() for dx, dy in AROUND]
        )
        self._wall_bits = np.int32(2 ** np.arange(len(AROUND)) @ self._walls_around)

    def fits(self, x: Places, y: Places, radius: Float[Array, "U #B"]) -> Bool[Array, "U B"]:
        """Whether each body is clear of the walls. Its radius is at most one cell."""
        bits, clear = jnp.asarray(self._wall_bits)[cell_of(x, y)], jnp.bool_(True)
        for index in range(len(AROUND)):
            dx, dy = _offset_from(index, x, y, x, y)
            clear &= ((bits >> index) & 1 == 0) | (dx * dx + dy * dy >= (radius - TOLERANCE) ** 2)
        return clear

    def blocked(
        self, old_x: Places, old_y: Places, x: Places, y: Places, radius: Float[Array, "U #B"]
    ) -> tuple[Places, Places]:
        """Where bodies end that try to move to (x, y). They slide along walls, or else stay."""
        dx, dy = x - old_x, y - old_y
        share = jnp.minimum(LONGEST_MOVE * radius / (jnp.sqrt(dx * dx + dy * dy) + 1e-9), 1)
        x, y = tried = old_x + share * dx, old_y + share * dy
        bits = jnp.asarray(self._wall_bits)[cell_of(x, y)]
        for index in range(STRAIGHT):
            dx, dy = _offset_from(index, *tried, x, y)
            push = ((bits >> index) & 1) * jnp.maximum(radius / (jnp.sqrt(dx * dx + dy * dy) + 1e-9) - 1, 0)
            x, y = x + push * dx, y + push * dy
        moves = self.fits(x, y, radius) & ((bits >> STRAIGHT) & 1 == 0)
        return jnp.where(moves, x, old_x), jnp.where(moves, y, old_y)

    def waypoint(self, x: Places, y: Places, goal_x: Places, goal_y: Places) -> tuple[Places, Places]:
        """The goal if the line to it is clear, or else the middle of the next cell on a shortest path."""
        way = jnp.asarray(self._ways[0].ravel())[cell_of(x, y) * MAP_CELLS**2 + cell_of(goal_x, goal_y)]
        dx, dy = jnp.moveaxis(jnp.asarray(AROUND, jnp.float32)[way] + 0.5, -1, 0)
        return jnp.where(way == STRAIGHT, goal_x, jnp.floor(x) + dx), jnp.where(
            way == STRAIGHT, goal_y, jnp.floor(y) + dy
        )

    def connects(self, start: list[float], goal: list[float]) -> bool:
        return bool(self._ways[1][int(cell_of(*start)), int(cell_of(*goal))])

    @cached_property
    def _ways(self) -> tuple[Int[np.ndarray, "cells cells"], Bool[np.ndarray, "cells cells"]]:
        """From each cell to each: the neighbour to make for, and whether there is a path at all."""
        # Imported here so that maps without terrain do not wait for it.
        from scipy.sparse.csgraph import dijkstra

        cells, walls = np.arange(MAP_CELLS**2), dict(zip(AROUND, self._walls_around, strict=True))
        lengths, shifts = np.zeros((len(cells),) * 2), [dx * MAP_CELLS + dy for dx, dy in AROUND]
        for (dx, dy), shift in zip(AROUND, shifts, strict=True):
            # A diagonal step may not cut a corner.
            free = cells[~(walls[0, 0] | walls[dx, dy] | walls[dx, 0] | walls[0, dy])]
            lengths[free, free + shift] = np.hypot(dx, dy)
        distance, previous = dijkstra(lengths, return_predecessors=True)
        ways = np.full(lengths.shape, STRAIGHT, np.int8)
        hidden = ~self._in_line()
        for way, shift in enumerate(shifts):
            ways[hidden & (previous.T >= 0) & (cells[:, None] + shift == previous.T)] = way
        return ways, np.isfinite(distance) & self.ground.ravel()

    def _in_line(self) -> Bool[np.ndarray, "cells cells"]:
        """Whether the line between two cells' middles stays a quarter of a cell from the walls."""
        fine = np.pad(self.ground.repeat(4, 0).repeat(4, 1), 1)
        roomy = np.lib.stride_tricks.sliding_window_view(fine, (3, 3)).min(axis=(2, 3))
        x, y = 4 * np.argwhere(self.ground).T.astype(np.float32) + 2
        clear = np.ones((len(x), len(x)), bool)
        for share in np.linspace(0, 1, 2 * MAP_CELLS, dtype=np.float32):
            clear &= roomy[*(np.int16(each[:, None] + share * (each - each[:, None])) for each in (x, y))]
        in_line = np.zeros((MAP_CELLS**2,) * 2, bool)
        in_line[np.ix_(self.ground.ravel(), self.ground.ravel())] = clear
        return in_line


def cell_of(x: Array | float, y: Array | float) -> Int[Array, "*shape"]:
    column, row = (jnp.clip(jnp.floor(each), 0, MAP_CELLS - 1).astype(jnp.int32) for each in (x, y))
    return column * MAP_CELLS + row


def _offset_from(neighbour: int, home_x: Array, home_y: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """From the nearest point of a neighbour of the home point's cell, to (x, y)."""
    left, bottom = (
        jnp.clip(jnp.floor(home), 0, MAP_CELLS - 1) + step
        for home, step in zip((home_x, home_y), AROUND[neighbour], strict=True)
    )
    return x - jnp.clip(x, left, left + 1), y - jnp.clip(y, bottom, bottom + 1)
