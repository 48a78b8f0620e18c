"""How RODE finds its roles: actions are embedded by their effects, and then clustered."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool

from jaxlsvq.learners.protocol import Lesson
from jaxlsvq.ops.layers import Mlp, by_agent, forward, later_layers, shared_part
from jaxlsvq.ops.quantise import kmeans, membership, reseed
from jaxlsvq.settings.algo import RodeSettings
from jaxlsvq.types import EnvSpec, Loss, Params, Tree

FEWEST_ROLES = 3
REWARD_WEIGHT = 10
HIDDEN, CONTEXT = 64, 32


class ActionRoles:
    """It trains `params["effects"]`, and then sets `params["roles"]` once.

    Those are `actions` [A, D], and for each of K slots the role's `vector` [D], the actions that it has
    `allowed` [A], and whether the slot is `used`. Flags are 0 or 1. Until `formed`, every role allows all.
    """

    def __init__(self, algo: RodeSettings, spec: EnvSpec) -> None:
        self.spec, self.clusters, self.width = spec, algo.clusters, algo.embedding_width
        self.slots = max(algo.clusters, FEWEST_ROLES)
        self.networks = {
            "embedding": (Mlp((HIDDEN, self.width)), spec.actions),
            "context": (Mlp((HIDDEN, CONTEXT)), spec.obs_size + spec.agents * spec.actions),
            "obs": (Mlp((CONTEXT, spec.obs_size)), CONTEXT + self.width),
            "reward": (Mlp((CONTEXT, 1)), CONTEXT + self.width),
        }

    def init(self, key: Array) -> Params:
        keys = dict(zip(self.networks, jax.random.split(key, len(self.networks)), strict=True))
        effects = {name: net.init(keys[name], jnp.zeros(size)) for name, (net, size) in self.networks.items()}
        slots, actions = self.slots, self.spec.actions
        shapes = {
            "actions": (actions, self.width),
            "vector": (slots, self.width),
            "allowed": (slots, actions),
        }
        roles = {name: jnp.ones(shape) for name, shape in shapes.items()}
        return {"effects": effects, "roles": roles | {"used": jnp.ones(slots), "formed": jnp.zeros(1)}}

    def effect_loss(self, params: Params, lesson: Lesson) -> Loss:
        """The errors of predicting the next observation and the reward from an action's embedding."""
        batch, actions = lesson.batch, self.spec.actions
        acted, weights = jax.nn.one_hot(batch.action, actions), params["effects"]["context"]
        # The context sees the others' actions: in its first layer, everyone's share less the agent's own.
        shares = by_agent(weights, acted)
        others = shares.sum(axis=-2, keepdims=True) - shares
        context = later_layers(weights, shared_part(weights, batch.before.obs) + others)
        embedded = acted @ self._apply(params, "embedding", jnp.eye(actions))
        inputs = jnp.concatenate([context, embedded], axis=-1)
        obs_error = jnp.sum((self._apply(params, "obs", inputs) - batch.after.obs) ** 2, axis=-1)
        reward_error = (
            self._apply(params, "reward", inputs)[..., 0]
            - lesson.hyper.reward_scale * batch.reward[..., None]
        )
        terms = {
            "next_obs": jnp.sqrt(obs_error + 1e-12).mean(axis=-1),
            "reward": REWARD_WEIGHT * jnp.mean(reward_error**2, axis=-1),
        }
        return Loss(terms, {})

    def unformed(self, params: Params) -> Bool[Array, ""]:
        return params["roles"]["formed"][0] < 0.5

    def form(self, params: Params, lesson: Lesson) -> Loss:
        """Freeze the embeddings, and make roles of their clusters."""
        embedded = self._apply(params, "embedding", jnp.eye(self.spec.actions))
        every, blank = jnp.ones(len(embedded), bool), jnp.zeros((self.clusters, self.width))
        centres = kmeans(embedded, every, reseed(embedded, every, blank, jnp.ones(self.clusters, bool)))
        allowed, used = roles_of(
            membership(embedded, every, centres).T > 0, self.spec.idle_actions, self.spec.first_target
        )
        roles = {
            "actions": embedded,
            "vector": allowed @ embedded / allowed.sum(axis=-1, keepdims=True),
            "allowed": allowed.astype(jnp.float32),
            "used": used.astype(jnp.float32),
            "formed": jnp.ones(1),
        }
        return Loss({}, {}, {"roles": roles})

    def _apply(self, params: Tree, name: str, inputs: Array) -> Array:
        return forward(self.networks[name][0], params["effects"][name], inputs)


def roles_of(
    clusters: Bool[Array, "clusters A"], idle_actions: tuple[int, ...], first_target: int | None
) -> tuple[Bool[Array, "K A"], Bool[Array, "K"]]:
    """Each slot's actions, and whether it is used. Roles repeat until there are three.

    In a battle, a cluster with under two actions besides stopping is dropped, and one with three or more
    gains stopping and the moves. Elsewhere each cluster is a role. With none left, a role allows everything.
    """
    kept = clusters.any(axis=-1)
    if first_target is not None:
        action = np.arange(clusters.shape[1])
        size = jnp.sum(clusters & ~np.isin(action, idle_actions), axis=-1)
        kept, clusters = size >= 2, clusters | ((size >= 3)[:, None] & (action < first_target))
    slot, count = jnp.arange(max(len(clusters), FEWEST_ROLES)), kept.sum()
    source = jnp.argsort(~kept)[slot % jnp.maximum(count, 1)]
    return clusters[source] | (count == 0), slot < jnp.maximum(count, FEWEST_ROLES)
