"""The direction of a step. An optimiser takes a group of networks as one vector, which is far quicker."""

import jax
import optax
from jax import Array
from jax.flatten_util import ravel_pytree
from jax.tree_util import keystr

from jaxlsvq.settings import UpdateSettings
from jaxlsvq.types import Params, Tree

MUON_DECAY = 0.05
"""A Muon step is as long late in a run as early, so its matrices would otherwise grow without bound."""


def make_optimiser(settings: UpdateSettings, group: Params) -> optax.GradientTransformation:
    """With PyTorch's conventions: RMSProp's ε is outside the root."""
    if settings.optimiser == "rmsprop":
        return optax.scale_by_rms(0.99, settings.damping, eps_in_sqrt=False)
    adam = optax.scale_by_adam(eps=settings.damping)
    return _with_muon(adam, group) if settings.optimiser == "muon" and _torso_matrices(group) else adam


def _with_muon(others: optax.GradientTransformation, group: Params) -> optax.GradientTransformation:
    """Muon (Jordan et al., 2024) for the torsos' matrices: momentum, with singular values moved towards 1."""
    unravel = ravel_pytree(group)[1]
    axes = dict.fromkeys(_torso_matrices(group), optax.contrib.MuonDimensionNumbers())
    muon = optax.chain(
        optax.contrib.scale_by_muon(ns_steps=3, beta=0.9, weight_dimension_numbers=axes),
        # An orthogonal matrix then has entries of about 1, whatever its shape.
        optax.stateless_with_tree_map(lambda matrix, _: matrix * max(matrix.shape) ** 0.5),
        optax.add_decayed_weights(MUON_DECAY),
    )

    def matrices(vector: Tree) -> dict[str, Array]:
        return _torso_matrices(unravel(vector))

    def init(vector: Tree) -> Tree:
        return others.init(vector), muon.init(matrices(vector))

    def update(gradient: Tree, state: Tree, vector: Tree = None) -> tuple[Array, Tree]:
        direction, others_state = others.update(gradient, state[0])
        turned: Tree
        turned, muon_state = muon.update(matrices(gradient), state[1], matrices(vector))
        merged = jax.tree.map_with_path(lambda path, leaf: turned.get(keystr(path), leaf), unravel(direction))
        return ravel_pytree(merged)[0], (others_state, muon_state)

    return optax.GradientTransformation(init, update)


def _torso_matrices(group: Params) -> dict[str, Array]:
    """By path. The last action's is left out: it is a table, with a row for each action."""
    named = {keystr(path): leaf for path, leaf in jax.tree.leaves_with_path(group)}
    return {
        name: leaf
        for name, leaf in named.items()
        if "['torso']" in name and "['kernel']" in name and "['last_action']" not in name
    }
