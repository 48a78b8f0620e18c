"""The actor-critics' losses, in the manner of `reference.py`."""

import numpy as np
from reference import at, best, memories, mix, mlp, relaxed, transitions, utilities
from scipy.special import log_softmax
from scipy.stats import norm


def ddpg(algo, params, frozen, lesson):
    batch, target = lesson.batch, lesson.target
    continuous, count = batch.last_action.ndim == 4, batch.seen.legal.shape[-1]

    def numbers(action):
        return action if continuous else np.eye(count)[action]

    for b in range(batch.valid.shape[1]):
        legal = batch.seen.legal[:, b]
        outputs, held = (utilities(each, frozen, batch, b, batch.carry) for each in (params, frozen))
        aimed = utilities(target, target, batch, b, batch.carry)
        aimed = np.tanh(aimed) if continuous else numbers(best(aimed, legal))

        def q(weights, t, action, b=b):
            critic, state = weights["critic"], batch.seen.state[t, b]
            if algo.learner == "maddpg":
                return mlp(critic, np.append(state, action))[0]
            own = mlp(critic["utility"], np.concatenate([batch.seen.obs[t, b], action], axis=1))
            return mix(algo.mixer.name, critic["mixer"], own, np.zeros(len(own), int), state, None)

        for t, action, y in transitions(algo, batch, b, lambda t, aimed=aimed, q=q: q(target, t, aimed[t])):
            yield "td", (q(params, t, numbers(action)) - y) ** 2
            own = (
                np.tanh(outputs[t])
                if continuous
                else relaxed(outputs[t], held[t], legal[t], lesson.noise[b, 0], t)
            )
            if algo.learner == "facmac":
                yield "actor", -q(frozen, t, own)
            else:
                for mine in np.eye(len(own), dtype=bool):
                    yield "actor", -q(frozen, t, np.where(mine[:, None], own, numbers(action)))
            yield (
                "action_penalty",
                algo.action_penalty * np.mean((own if continuous else legal[t] * outputs[t]) ** 2),
            )


def chunked(algo, batch, b, name, run):
    """What `run` gives for sequence b, restarted at each chunk from the state that acting recorded."""
    length = len(batch.valid)
    pieces = []
    for start in range(0, length, algo.chunk or length):
        rows = slice(start, start + (algo.chunk or length))
        piece = batch._replace(
            seen=batch.seen._replace(obs=batch.seen.obs[rows]),
            first=batch.first[rows],
            last_action=batch.last_action[rows],
        )
        pieces.append(
            run(piece, getattr(batch.extras.carry, name)[start] if algo.chunk else getattr(batch.carry, name))
        )
    return np.concatenate(pieces)


def policy_at(params, outputs, legal, action):
    """Each agent's log-chance of its action, and its entropy."""
    if params["policy"]:
        gaussian = norm(np.tanh(outputs), np.exp(params["policy"]["log_deviation"]))
        return gaussian.logpdf(action).sum(axis=1), gaussian.entropy().sum(axis=1)
    log_chances = log_softmax(np.where(legal, outputs, -1e9), axis=1)
    return at(log_chances, action), -(np.exp(log_chances) * log_chances).sum(axis=1)


def mappo(algo, params, frozen, lesson):
    batch, old, critic = lesson.batch, lesson.batch.extras, params["critic"]
    state = np.repeat(batch.seen.state[:, :, None], batch.seen.obs.shape[2], axis=2)
    watched = batch._replace(seen=batch.seen._replace(obs=np.concatenate([state, batch.seen.obs], axis=-1)))
    agents, values = [], []
    for b in range(batch.valid.shape[1]):
        outputs = chunked(
            algo, batch, b, "actor", lambda rows, carry, b=b: utilities(params, frozen, rows, b, carry)
        )
        if algo.critic == "team":
            output = mlp(critic, batch.seen.state[:, b])
        else:
            hidden = chunked(
                algo, watched, b, "critic", lambda rows, carry, b=b: memories(critic, rows, b, carry)
            )
            output = mlp(critic["head"], hidden)[..., 0]
        advantage = 0
        for t in reversed(range(len(batch.valid))):
            if not batch.valid[t, b]:
                advantage = 0
                continue
            discount = algo.gamma * batch.discount[t, b]
            surprise = (
                algo.reward_scale * batch.reward[t, b] + discount * old.value[t + 1, b] - old.value[t, b]
            )
            advantage = np.float64(surprise) + discount * algo.td_lambda * advantage
            values += zip(output[t], old.output[t, b], advantage + old.value[t, b], strict=True)
            log_chance, entropy = policy_at(
                params, outputs[t], batch.seen.legal[t, b], batch.last_action[t + 1, b]
            )
            ratio = np.exp(log_chance - old.log_chance[t, b])
            agents += list(
                np.stack(np.broadcast_arrays(ratio, advantage, entropy), axis=1)[batch.seen.alive[t, b]]
            )

    ratio, advantage, entropy = np.transpose(agents)
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-5)
    bounded = np.where(
        advantage > 0, np.minimum(ratio, 1 + algo.ratio_clip), np.maximum(ratio, 1 - algo.ratio_clip)
    )
    assert 0 < np.mean(bounded == ratio) < 1
    yield "policy", -np.mean(bounded * advantage)
    yield "entropy", -algo.entropy_weight * entropy.mean()

    output, earlier, returns = np.transpose(values)
    count, total, squares = 0.99999 * frozen["moments"] + [1, returns.mean(), np.mean(returns**2)]
    scaled = (returns - total / count) / np.sqrt(squares / count - (total / count) ** 2)
    held = np.clip(output, earlier - algo.value_clip, earlier + algo.value_clip)
    error = np.maximum(abs(output - scaled), abs(held - scaled))
    yield "value", np.where(error < 10, error**2 / 2, 10 * (error - 5)).mean()
