"""A mixer, a head and a learner of one's own. docs/extending.md has the commands that train them."""

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from jaxlsvq.agents.head import Head
from jaxlsvq.learners.protocol import Lesson
from jaxlsvq.learners.regression import td_loss
from jaxlsvq.learners.td import TdLearner
from jaxlsvq.mixers.mixer import Mix, Mixer
from jaxlsvq.ops.layers import Mlp, forward
from jaxlsvq.settings.algo import AlgoSettings
from jaxlsvq.types import EnvSpec, Loss, Params, Tree, View


class WeightedSum(Mixer):
    """Q_tot = Σ softplus(w_i(s))·q_i + V(s)."""

    def __init__(self, width: int = 64) -> None:
        self.width = width

    def network(self, view: View) -> Mlp:
        return Mlp((self.width, view.alive.shape[-1] + 1))

    def init(self, key: Array, view: View) -> Tree:
        return self.network(view).init(key, view.state)

    def prepare(self, weights: Tree, values: Float[Array, "*batch N A"], view: View) -> Mix:
        outputs = forward(self.network(view), weights, view.state)
        shares, baseline = jax.nn.softplus(outputs[..., 1:]), outputs[..., :1]
        return lambda utilities, actions: jnp.sum(shares * utilities, axis=-1, keepdims=True) + baseline


class Dueling(Head):
    """Q = V + A - mean A (Wang et al., 2016)."""

    def __init__(self, spec: EnvSpec) -> None:
        self.layer = Mlp((spec.actions + 1,))

    def init(self, key: Array, hidden: Float[Array, "B N H"], view: View) -> Params:
        return {"head": self.layer.init(key, hidden)}

    def values(
        self, params: Params, hidden: Float[Array, "*batch N H"], context: Float[Array, "..."]
    ) -> Float[Array, "*batch N A"]:
        value, advantage = jnp.split(forward(self.layer, params["head"], hidden), [1], axis=-1)
        return value + advantage - advantage.mean(axis=-1, keepdims=True)


class Hysteretic(TdLearner):
    """Bad news counts for less, since it may be a team-mate's exploration (Matignon et al., 2007)."""

    def __init__(self, algo: AlgoSettings, spec: EnvSpec, bad_news: float = 0.4) -> None:
        super().__init__(algo, spec)
        self.bad_news = bad_news

    def value_loss(self, params: Params, lesson: Lesson) -> Loss:
        values = self.values(params, lesson.batch)
        taken, returns = self.taken(params, values, lesson.batch), self.returns(values, lesson)
        return td_loss(taken, returns, lesson, weight=jnp.where(returns < taken, self.bad_news, 1))
