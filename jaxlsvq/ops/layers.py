"""Dense layers that start as PyTorch's do, since the papers' settings were tuned with those."""

from typing import Any, cast

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from jaxlsvq.types import Tree


def fan_in_uniform(fan_in: int) -> nn.initializers.Initializer:
    """U(±1/√fan_in)."""

    def initialise(key: Array, shape: tuple[int, ...], dtype: type = float) -> Array:
        return jax.random.uniform(key, shape, dtype, -(fan_in**-0.5), fan_in**-0.5)

    return initialise


def orthogonalised(key: Array, params: Tree) -> Tree:
    """The weights with orthogonal kernels and zero biases."""
    named, structure = jax.tree.flatten_with_path(params)

    def redrawn(key: Array, path: tuple[Any, ...], leaf: Array) -> Array:
        if path[-1].key == "kernel":
            return nn.initializers.orthogonal()(key, leaf.shape)
        return jnp.zeros_like(leaf) if path[-1].key == "bias" else leaf

    keys = jax.random.split(key, len(named))
    return jax.tree.unflatten(structure, [redrawn(key, *each) for key, each in zip(keys, named, strict=True)])


def forward(module: nn.Module, weights: Tree, *inputs: Any) -> Array:
    """`module.apply`, typed for modules that return one array and change no variables."""
    return cast(Array, module.apply(weights, *inputs))


class Mlp(nn.Module):
    """Dense layers of the given widths, with ReLU between them and a linear output."""

    widths: tuple[int, ...]

    @nn.compact
    def __call__(self, inputs: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
        # XLA on a CPU folds transposes into a product only if it has two axes.
        rows = inputs.reshape(-1, inputs.shape[-1])
        for index, width in enumerate(self.widths):
            start = fan_in_uniform(rows.shape[-1])
            layer = nn.Dense(width, kernel_init=start, bias_init=start, name=f"layer{index}")
            rows = layer(nn.relu(rows) if index else rows)
        return rows.reshape(*inputs.shape[:-1], -1)


def shared_part(weights: Tree, leading: Float[Array, "*batch shared"]) -> Float[Array, "*batch width"]:
    """What an `Mlp`'s leading inputs add to its first layer. `finish` takes it from there."""
    first = weights["params"]["layer0"]
    return product(leading, first["kernel"][: leading.shape[-1]]) + first["bias"]


def finish(
    weights: Tree, shared: Float[Array, "*batch width"], trailing: Float[Array, "J *batch inputs"]
) -> Float[Array, "J *batch outputs"]:
    """An `Mlp`'s outputs for J inputs that differ only in their trailing part."""
    kernel = weights["params"]["layer0"]["kernel"]
    return later_layers(weights, shared + product(trailing, kernel[-trailing.shape[-1] :]))


def by_agent(weights: Tree, actions: Float[Array, "*batch N A"]) -> Float[Array, "*batch N width"]:
    """What each agent's action adds to the first layer of an `Mlp` whose inputs end with the joint action."""
    agents, size = actions.shape[-2:]
    kernels = weights["params"]["layer0"]["kernel"][-agents * size :].reshape(agents, size, -1)
    return jnp.einsum("...na,nah->...nh", actions, kernels)


def later_layers(weights: Tree, rows: Float[Array, "*batch width"]) -> Float[Array, "*batch outputs"]:
    """An `Mlp`'s outputs, given those of its first layer."""
    for index in range(1, len(weights["params"])):
        layer = weights["params"][f"layer{index}"]
        rows = product(nn.relu(rows), layer["kernel"]) + layer["bias"]
    return rows


def product(
    inputs: Float[Array, "*batch inputs"], kernel: Float[Array, "inputs outputs"]
) -> Float[Array, "*batch outputs"]:
    return (inputs.reshape(-1, len(kernel)) @ kernel).reshape(*inputs.shape[:-1], -1)
