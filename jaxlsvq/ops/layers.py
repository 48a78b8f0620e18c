"""Dense layers that start as PyTorch's do, since the papers' settings were tuned with those."""

from typing import cast

import flax.linen as nn
import jax
from jax import Array
from jaxtyping import Float

from jaxlsvq.types import Tree


def fan_in_uniform(fan_in: int) -> nn.initializers.Initializer:
    """U(±1/√fan_in)."""

    def initialise(key: Array, shape: tuple[int, ...], dtype: type = float) -> Array:
        return jax.random.uniform(key, shape, dtype, -(fan_in**-0.5), fan_in**-0.5)

    return initialise


def forward(module: nn.Module, weights: Tree, *inputs: Array) -> Array:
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
    return _product(leading, first["kernel"][: leading.shape[-1]]) + first["bias"]


def finish(
    weights: Tree, shared: Float[Array, "*batch width"], trailing: Float[Array, "J *batch inputs"]
) -> Float[Array, "J *batch outputs"]:
    """An `Mlp`'s outputs for J inputs that differ only in their trailing part."""
    first, *rest = (weights["params"][f"layer{index}"] for index in range(len(weights["params"])))
    rows = shared + _product(trailing, first["kernel"][-trailing.shape[-1] :])
    for layer in rest:
        rows = _product(nn.relu(rows), layer["kernel"]) + layer["bias"]
    return rows


def _product(inputs: Array, kernel: Array) -> Array:
    return (inputs.reshape(-1, len(kernel)) @ kernel).reshape(*inputs.shape[:-1], -1)
