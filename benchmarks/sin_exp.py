"""The example of the DAVE slides: R = sin(2πQ₁) + exp(Q₂), with Q = u / 100, fitted with and without IGM."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax
from matplotlib.figure import Figure
from scipy.optimize import isotonic_regression

from benchmarks.common import parser, record
from benchmarks.pictures import DOCS
from jaxlsvq.mixers.qmix import Qmix
from jaxlsvq.types import Tree, View

ACTIONS, UPDATES, BATCH, RATE = 101, 10_000, 128, 1e-2
UTILITIES = np.arange(ACTIONS, dtype=np.float32) / 100
PAYOFF = np.sin(2 * np.pi * UTILITIES)[:, None] + np.exp(UTILITIES)
MIXERS = {"With IGM": Qmix(32, 64, monotonic=True), "Without IGM": Qmix(32, 64, monotonic=False)}


def fitted(mixer: Qmix, key: Array) -> Array:
    """The whole table, after Adam on uniform joint actions. Only the mixer learns."""
    values, present = np.stack([UTILITIES] * 2)[None], np.ones((1, 2), bool)
    view = View(values, values >= 0, jnp.ones((1, 1)), present)  # type: ignore[arg-type]
    optimiser = optax.adam(optax.cosine_decay_schedule(RATE, UPDATES))

    def scored(weights: Tree, actions: Array) -> Array:
        return mixer.prepare(weights, values, view)(actions[:, None] / 100, actions[:, None])[:, 0, 0]  # type: ignore[arg-type]

    def error(weights: Tree, actions: Array) -> Array:
        return jnp.mean((scored(weights, actions) - jnp.asarray(PAYOFF)[*actions.T]) ** 2)

    def step(loop: tuple[Tree, Tree], actions: Array) -> tuple[tuple[Tree, Tree], None]:
        change, state = optimiser.update(jax.grad(error)(loop[0], actions), loop[1])
        return (optax.apply_updates(loop[0], change), state), None

    weights_key, data_key = jax.random.split(key)
    weights, batches = (
        mixer.init(weights_key, view),
        jax.random.randint(data_key, (UPDATES, BATCH, 2), 0, ACTIONS),
    )
    (weights, _), _ = lax.scan(step, (weights, optimiser.init(weights)), batches)
    return scored(weights, jnp.indices(PAYOFF.shape).reshape(2, -1).T).reshape(PAYOFF.shape)


def draw(tables: dict[str, np.ndarray]) -> None:
    figure = Figure(figsize=(8, 2.9), layout="constrained")
    for axes, (title, table) in zip(
        figure.subplots(1, len(tables), sharey=True), tables.items(), strict=True
    ):
        image = axes.imshow(table.T, origin="lower", vmin=PAYOFF.min(), vmax=PAYOFF.max())
        axes.set(title=title, xlabel="u¹", ylabel="u²")
        axes.label_outer()
    figure.colorbar(image, ax=figure.axes)
    figure.savefig(DOCS / "results" / "sin_exp.png", dpi=110)


def main() -> None:
    seeds = parser(__doc__, seeds=(0, 1, 2, 3)).parse_args().seeds
    keys = jnp.stack([jax.random.key(seed) for seed in seeds])
    fits = {name: np.asarray(jax.vmap(fitted, (None, 0))(mixer, keys)) for name, mixer in MIXERS.items()}
    figures = {
        name: {
            "rms_error": np.sqrt(np.mean((tables - PAYOFF) ** 2, axis=(1, 2))).tolist(),
            "payoff_at_its_maximum": [PAYOFF.flat[table.argmax()].item() for table in tables],
        }
        for name, tables in fits.items()
    }
    # The payoff is a sum whose second term rises, so the best monotonic fit is that of the first.
    floor = np.std(isotonic_regression(PAYOFF[:, 0]).x - PAYOFF[:, 0]).item()
    record(
        "sin_exp",
        {"seeds": seeds, "best_payoff": PAYOFF.max().item(), "least_monotonic_error": floor, **figures},
    )
    draw({"The payoff": PAYOFF} | {name: tables[0] for name, tables in fits.items()})


if __name__ == "__main__":
    main()
