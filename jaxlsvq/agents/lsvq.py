"""LSVQ: subtasks learnt by vector quantisation, and a head generated from each subtask's code."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from jaxlsvq.agents.head import Head
from jaxlsvq.ops.blend import blend
from jaxlsvq.ops.layers import Mlp, fan_in_uniform, forward
from jaxlsvq.ops.quantise import kmeans, membership, nearest_code, reseed
from jaxlsvq.settings.algo import LsvqSettings
from jaxlsvq.settings.fields import MAX_STEPS
from jaxlsvq.types import Batch, EnvSpec, Hyper, Loss, Params, Ratio, View

RESTART_EVERY = 200
"""Updates between checks for rarely used codes, when `restart_below` is set."""


class LsvqHead(Head):
    """The subtask learner (section 3.1 of the paper) and the hypernetwork (section 3.2)."""

    own_groups = ("subtasks",)

    def __init__(self, settings: LsvqSettings, spec: EnvSpec, hidden_width: int) -> None:
        self.settings, self.subtasks, self.pretrain_steps = settings, settings.codes, settings.pretrain_steps
        self.refit_every = RESTART_EVERY if settings.restart_below else MAX_STEPS
        self.encoder = Mlp((settings.width, settings.code_width))
        self.decoder = Mlp((settings.width, spec.state_size))
        self.generator = Mlp(((hidden_width + 1) * spec.actions,))

    def init(self, key: Array, hidden: Float[Array, "B N H"], view: View) -> Params:
        keys, width = jax.random.split(key, 4), self.settings.code_width
        codes = fan_in_uniform(width)(keys[0], (self.settings.codes, width))
        subtasks = {
            "codes": codes,
            "encoder": self.encoder.init(keys[1], view.obs),
            "decoder": self.decoder.init(keys[2], jnp.zeros(hidden.shape[-2] * width)),
        }
        return {"subtasks": subtasks, "head": self.generator.init(keys[3], codes)}

    def subtask(self, params: Params, obs: Float[Array, "*batch O"]) -> Int[Array, "*batch"]:
        """Equations 1 and 3: each agent's subtask, from its own observation alone."""
        return nearest_code(self.encoding(params, obs), self._codes(params))

    def values(
        self, params: Params, hidden: Float[Array, "*batch N H"], context: Float[Array, "*batch N O"]
    ) -> Float[Array, "*batch N A"]:
        """q = hᵀW(e) + b(e) for the agent's code e. No gradient reaches the subtask learner."""
        heads = forward(self.generator, params["head"], lax.stop_gradient(self._codes(params)))
        return blend(
            hidden, heads.reshape(len(heads), hidden.shape[-1] + 1, -1), self.subtask(params, context)
        )

    def loss(self, params: Params, batch: Batch[View], hyper: Hyper) -> Loss:
        """Equations 5 and 6, with the straight-through gradient from the decoder to the encoder."""
        stride = self.settings.stride
        # The last row begins no transition. It is encoded only if `values` can then share the work.
        rows = slice(None) if stride == 1 else slice(0, -1, stride)
        encoded, codes = self.encoding(params, batch.seen.obs[rows]), self._codes(params)
        chosen = jax.nn.one_hot(nearest_code(encoded, codes), len(codes))
        quantised = jnp.matmul(chosen, codes, precision="highest")
        passed = encoded + lax.stop_gradient(quantised - encoded)
        rebuilt = forward(self.decoder, params["subtasks"]["decoder"], passed.reshape(*passed.shape[:2], -1))
        terms = {
            "reconstruction": jnp.sum((rebuilt - batch.seen.state[rows]) ** 2, axis=-1),
            "codebook": jnp.sum((lax.stop_gradient(encoded) - quantised) ** 2, axis=(-2, -1)),
            "commitment": hyper.own["head.beta"]
            * jnp.sum((encoded - lax.stop_gradient(quantised)) ** 2, axis=(-2, -1)),
        }
        terms = {name: term.repeat(stride, axis=0)[: len(batch.valid)] for name, term in terms.items()}
        return Loss(terms, _statistics(batch, terms["reconstruction"], codes))

    def target_params(self, params: Params, target: Params) -> Params:
        return target if self.settings.copy_to_target else {**target, "subtasks": params["subtasks"]}

    def refit(self, params: Params, batch: Batch[View], untrained: Bool[Array, ""]) -> Params:
        """Start the codebook by k-means on the first batch; later, move rarely used codes onto the data."""
        obs = batch.seen.obs[:-1]
        points = self.encoding(params, obs.reshape(-1, obs.shape[-1]))
        counted = jnp.repeat(batch.valid.reshape(-1), obs.shape[-2])
        codes = self._codes(params)
        use = membership(points, counted, codes).sum(axis=0)
        codes = reseed(points, counted, codes, untrained | (use < self.settings.restart_below * use.sum()))
        codes = jnp.where(untrained, kmeans(points, counted, codes), codes)
        return {**params, "subtasks": {**params["subtasks"], "codes": codes}}

    def encoding(self, params: Params, obs: Float[Array, "*batch O"]) -> Float[Array, "*batch D"]:
        return self._scaled(forward(self.encoder, params["subtasks"]["encoder"], obs))

    def _codes(self, params: Params) -> Array:
        return self._scaled(params["subtasks"]["codes"])

    def _scaled(self, vectors: Array) -> Array:
        if not self.settings.unit_codes:
            return vectors
        return vectors * lax.rsqrt(jnp.sum(vectors**2, axis=-1, keepdims=True) + 1e-12)


def _statistics(batch: Batch[View], error: Array, codes: Array) -> dict[str, Ratio]:
    valid, state = batch.valid.astype(jnp.float32), batch.before.state
    mean_state = jnp.tensordot(valid, state, axes=2) / jnp.maximum(valid.sum(), 1)
    mean_error = jnp.sum((state - mean_state) ** 2, axis=-1)
    return {
        "lsvq/reconstruction_vs_mean": Ratio(jnp.sum(valid * error), jnp.sum(valid * mean_error)),
        "lsvq/code_norm": Ratio(jnp.linalg.norm(codes, axis=-1).mean(), jnp.ones(())),
    }
