"""A torso and a head: a recurrent network with one output for each action."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from jaxlsvq.agents.head import Head, LinearHead
from jaxlsvq.agents.latent import LatentHead
from jaxlsvq.agents.lsvq import LsvqHead
from jaxlsvq.agents.torso import KEPT, Torso
from jaxlsvq.agents.units import UnitReader
from jaxlsvq.errors import UserError
from jaxlsvq.ops.layers import forward
from jaxlsvq.own import blaming, own_part
from jaxlsvq.settings.algo import AlgoSettings, LatentHeadSettings, LsvqSettings, OwnSettings
from jaxlsvq.types import Action, Batch, EnvSpec, Params, Tree, View, view_shapes


def make_head(algo: AlgoSettings, spec: EnvSpec) -> Head:
    match algo.head:
        case LsvqSettings():
            return LsvqHead(algo.head, spec, algo.width)
        case LatentHeadSettings():
            return LatentHead(algo.head.latents, spec)
        case OwnSettings():
            head = own_part("algo.head", algo.head.id, Head, spec, **algo.head.kwargs)
            with blaming(algo.head.id):
                jax.eval_shape(partial(_refuse_misfit, head, algo.width), view_shapes(spec))
            return head
    return LinearHead(spec.actions)


def _refuse_misfit(head: Head, width: int, view: View) -> None:
    name, hidden = type(head).__name__, jnp.zeros((*view.alive.shape, width))
    params, trained = head.init(jax.random.key(0), hidden, view), ["head", *head.own_groups]
    if not isinstance(params, dict) or sorted(params) != sorted(trained):
        raise UserError(f"{name}.init should return a dictionary of {trained}. Nothing else is trained.")
    if (shape := head.values(params, hidden, view.obs).shape) != view.legal.shape:
        raise UserError(
            f"{name}.values has shape {shape}, and should have {view.legal.shape}: one for each action."
        )


def _make_reader(algo: AlgoSettings, spec: EnvSpec) -> UnitReader | None:
    if not algo.unit_width:
        return None
    if spec.slots is None:
        raise UserError("algo.unit_width needs the observations of env=smax. Set it to 0.")
    return UnitReader(spec.slots, algo.unit_width)


class Agent:
    """Action values, or logits, for every agent of a team, from shared weights.

    The algorithm's head goes on the network that acts. Any other is given a `head` of its own.
    """

    def __init__(self, algo: AlgoSettings, spec: EnvSpec, head: Head | None = None) -> None:
        self.spec, self.reader, acted = spec, _make_reader(algo, spec), spec.actions * algo.last_action
        # With an id, agents learn habits of their own in place of one rule for the team.
        self.torso = Torso(
            algo.width, algo.layers, acted, algo.layer_norm, algo.input_norm, agent_id=not self.reader
        )
        self.head = head or make_head(algo, spec)

    def initial_carry(self, count: int) -> Float[Array, "B N H"]:
        return jnp.zeros((count, self.spec.agents, self.torso.width))

    def init(self, key: Array, view: View) -> Params:
        torso_key, head_key = jax.random.split(key)
        hidden, first = self.initial_carry(len(view.obs)), jnp.ones(len(view.obs), bool)
        units = {"units": self.reader.init(torso_key, self.torso.width)} if self.reader else {}
        torso = self.torso.init(
            torso_key, hidden, self._read(units, view.obs), jnp.zeros(view.legal.shape), first
        )
        return {"torso": {**torso, **units}, **self.head.init(head_key, hidden, view)}

    def step(
        self,
        params: Params,
        hidden: Float[Array, "B N H"],
        obs: Float[Array, "B N O"],
        last_action: Action,
        first: Bool[Array, "B"],
    ) -> Float[Array, "B N H"]:
        return forward(
            self.torso, params["torso"], hidden, self._read(params["torso"], obs), last_action, first
        )

    def remember(
        self, params: Params, batch: Batch[View], start: Float[Array, "B N H"]
    ) -> Float[Array, "T+1 B N H"]:
        """The recurrent state at every row: what `step` gives, row after row, from `start`."""

        def one_row(hidden: Array, row: tuple[Array, Array, Array]) -> tuple[Array, Array]:
            hidden = forward(self.torso, params["torso"], hidden, *row)
            return hidden, hidden

        policy = jax.checkpoint_policies.save_only_these_names(KEPT)
        rows = self._read(params["torso"], batch.seen.obs), batch.last_action, batch.first
        return lax.scan(jax.checkpoint(one_row, prevent_cse=False, policy=policy), start, rows)[1]

    def unroll(
        self, params: Params, batch: Batch[View], start: Float[Array, "B N H"]
    ) -> Float[Array, "T+1 B N A"]:
        return self.values(params, self.remember(params, batch, start), batch.seen.obs)

    def values(
        self,
        params: Params,
        hidden: Float[Array, "*batch N H"],
        obs: Float[Array, "*batch N O"],
        context: Float[Array, "..."] | None = None,
    ) -> Float[Array, "*batch N A"]:
        """The head's values, `aimed`. Its `context` is the observations unless another is given."""
        values = self.head.values(params, hidden, obs if context is None else context)
        return self.aimed(params, values, hidden, obs)

    def aimed(
        self,
        params: Params,
        values: Float[Array, "*batch N A"],
        hidden: Float[Array, "*batch N H"],
        obs: Float[Array, "*batch N O"],
    ) -> Float[Array, "*batch N A"]:
        """With the value of each attack drawn from its target's features, if units are read."""
        if not self.reader:
            return values
        first = self.spec.first_target
        assert first is not None
        before, attacks, after = jnp.split(values, [first, first + self.reader.slots.enemies], axis=-1)
        attacks = self.reader.attack_values(params["torso"]["units"], attacks, hidden, obs)
        return jnp.concatenate([before, attacks, after], axis=-1)

    def described(
        self, params: Params, action: Int[Array, "*batch N"], obs: Float[Array, "*batch N O"]
    ) -> Float[Array, "*batch N features"]:
        """The one-hot action and, if units are read, its target, which the memory knows by no number."""
        one_hot = jax.nn.one_hot(action, self.spec.actions)
        if not self.reader:
            return one_hot
        assert self.spec.first_target is not None
        target = self.reader.enemy(params["torso"]["units"], obs, action - self.spec.first_target)
        return jnp.concatenate([one_hot, target], axis=-1)

    def _read(self, torso: Tree, obs: Array) -> Array:
        return self.reader.summary(torso["units"], obs) if self.reader else obs
