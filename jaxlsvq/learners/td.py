"""Q-learning through a mixer: IQL, VDN, QMIX and QPLEX, with any head."""

import jax
from jax import Array
from jaxtyping import Bool, Float, Int

from jaxlsvq.agents.agent import Agent
from jaxlsvq.agents.head import Head
from jaxlsvq.learners.protocol import ACTING, Decision, Learner, Lesson, Situation, Stage
from jaxlsvq.learners.regression import returns_from, td_loss
from jaxlsvq.mixers import make_mixer
from jaxlsvq.ops.choice import epsilon_greedy, greedy
from jaxlsvq.settings.algo import AlgoSettings
from jaxlsvq.types import Batch, EnvSpec, Loss, Params, Tree, View


class TdLearner(Learner):
    """Double Q-learning on λ-returns; with λ = 0, equation 7 of the LSVQ paper."""

    companions: tuple[str, ...] = ()
    """A subclass's own networks that share the agent's optimiser."""

    def __init__(self, algo: AlgoSettings, spec: EnvSpec, head: Head | None = None) -> None:
        self.agent = Agent(algo, spec, head)
        self.head = self.agent.head
        self.mixer = make_mixer(algo.mixer)
        self.noise_size = 2 * spec.agents
        self.stages = (Stage(self.value_loss, {"value": (*ACTING, "mixer", *self.companions)}),)

    def init(self, key: Array, view: View) -> Params:
        agent_key, mixer_key = jax.random.split(key)
        return {**self.agent.init(agent_key, view), "mixer": self.mixer.init(mixer_key, view)}

    def initial_carry(self, count: int) -> Tree:
        return self.agent.initial_carry(count)

    def act(self, params: Params, carry: Tree, now: Situation) -> Decision:
        hidden = self.agent.step(params, carry, *now.inputs)
        return Decision(choose(self.agent.values(params, hidden, now.view.obs), now), hidden)

    def values(self, params: Params, batch: Batch[View]) -> Float[Array, "T+1 B N A"]:
        """The acting network's values."""
        return self.agent.unroll(params, batch, batch.carry)

    def target_values(self, lesson: Lesson) -> Float[Array, "T+1 B N A"]:
        return self.values(lesson.target, lesson.batch)

    def taken(
        self, params: Params, values: Float[Array, "T+1 B N A"], batch: Batch[View]
    ) -> Float[Array, "T B V"]:
        """Q_tot at the replayed actions."""
        return self.mixer.score(params["mixer"], values[:-1], batch.before, batch.action)

    def joint_values(self, params: Params, batch: Batch[View]) -> dict[str, Float[Array, "T B"]]:
        return {"Q_tot": self.taken(params, self.values(params, batch), batch).mean(axis=-1)}

    def value_loss(self, params: Params, lesson: Lesson) -> Loss:
        values = self.values(params, lesson.batch)
        return td_loss(self.taken(params, values, lesson.batch), self.returns(values, lesson), lesson)

    def returns(self, values: Float[Array, "T+1 B N A"], lesson: Lesson) -> Float[Array, "T B V"]:
        """Regression targets: the online `values` choose the next actions; the target scores them."""
        target, batch = lesson.target, lesson.batch
        best = greedy(values[1:], batch.after.legal)
        next_value = self.mixer.score(target["mixer"], self.target_values(lesson)[1:], batch.after, best)
        return returns_from(next_value, lesson)


def choose(
    values: Float[Array, "B N A"], now: Situation, legal: Bool[Array, "B N A"] | None = None
) -> Int[Array, "B N"]:
    """ε-greedy choices, from the first 2N random words; greedy ones in evaluation."""
    legal = now.view.legal if legal is None else legal
    if now.epsilon is None:
        return greedy(values, legal)
    noise = now.noise[:, : 2 * values.shape[1]].reshape(*values.shape[:2], 2)
    return epsilon_greedy(values, legal, now.epsilon, noise)
