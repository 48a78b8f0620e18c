"""A matrix game's true table, and beside it the joint values that a member has learnt."""

from functools import partial

import jax
import numpy as np
from jaxtyping import Float

from jaxlsvq.envs.matrix import MatrixGame
from jaxlsvq.runs.console import aligned
from jaxlsvq.runs.program import Program
from jaxlsvq.training.evaluation import opening_values
from jaxlsvq.types import Params

MEMBERS_SHOWN = 4


def print_joint_values(program: Program, game: MatrixGame, params: Params) -> None:
    """In the game's own scale. For the multi-step game, these are the values of the first step."""
    settings, spec = program.settings, game.spec
    true = game.first_step_values(settings.algo.gamma)
    cells = np.indices(true.shape, np.int32).reshape(2, -1).T
    value = jax.jit(partial(opening_values, game, program.learner))
    for member, seed in enumerate(settings.seeds[:MEMBERS_SHOWN]):
        learnt = value(jax.tree.map(lambda leaf, member=member: leaf[member], params), cells)
        unit = spec.reward_unit / settings.algo.reward_scale
        tables = {
            f"learnt {name}": np.asarray(values, float).reshape(true.shape) * unit + spec.reward_zero
            for name, values in learnt.items()
        }
        print(f"\nMember {member} (seed {seed}). Rows are the first agent's actions.")
        print(side_by_side({"true": true, **tables}, _decimals(true)))
    if settings.num_seeds > MEMBERS_SHOWN:
        print(f"\nThe other {settings.num_seeds - MEMBERS_SHOWN} member(s) are not shown.")


def side_by_side(tables: dict[str, Float[np.ndarray, "rows columns"]], decimals: int) -> str:
    blocks = [
        [title, *aligned([[f"{value:z.{decimals}f}" for value in row] for row in table])]
        for title, table in tables.items()
    ]
    return "\n".join(aligned(list(zip(*blocks, strict=True)), gap="   |   "))


def _decimals(table: np.ndarray) -> int:
    """Enough to show about a thousandth of the table's range."""
    return max(0, 3 - int(np.floor(np.log10(np.ptp(table) or 1))))
