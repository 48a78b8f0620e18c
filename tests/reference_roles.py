"""The losses of ROMA, RODE and LDSA, in the manner of `reference.py`."""

import itertools

import numpy as np
from reference import best, memories, mix, mlp, pointed, relaxed, transitions, uniforms
from scipy.special import log_softmax, softmax
from scipy.stats import norm


def q_learning(algo, params, lesson, b, values, held, target_values):
    """QMIX's terms for sequence b, given its utilities [T+1, N, A]."""
    state, legal = lesson.batch.seen.state[:, b], lesson.batch.seen.legal[:, b]

    def next_value(t):
        return mix("qmix", lesson.target["mixer"], target_values[t], best(held[t], legal[t]), state[t], None)

    for t, action, y in transitions(algo, lesson.batch, b, next_value):
        yield "td", (mix("qmix", params["mixer"], values[t], action, state[t], None) - y) ** 2


def apply(layer, hidden):
    return hidden @ layer[:-1] + layer[-1]


def ldsa(algo, params, frozen, lesson):
    batch = lesson.batch

    def codes(weights):
        return np.tanh(mlp(weights["codes"], np.eye(algo.subtasks)))

    def logits(weights, b):
        selector = weights["selector"]
        return mlp(selector["head"], memories(selector, batch, b, batch.carry.selector)) @ codes(weights).T

    def values(weights, still, b, stream):
        hidden, live, held = (
            memories(weights, batch, b, batch.carry.hidden),
            logits(weights, b),
            logits(still, b),
        )
        heads = [mlp(weights["head"], code).reshape(algo.width + 1, -1) for code in codes(still)]
        shares = np.array(
            [relaxed(live[t], held[t], True, lesson.noise[b, stream], t) for t in range(len(live))]
        )
        blended = sum(shares[..., k, None] * apply(head, hidden) for k, head in enumerate(heads))
        return pointed(weights, blended, hidden, batch.seen.obs[:, b])

    for b in range(batch.valid.shape[1]):
        passes = (params, frozen, b, 0), (frozen, frozen, b, 0), (lesson.target, lesson.target, b, 1)
        yield from q_learning(algo, params, lesson, b, *(values(*each) for each in passes))
        before, after = softmax(logits(frozen, b), axis=-1), log_softmax(logits(params, b), axis=-1)
        for t in np.flatnonzero(batch.valid[:, b]):
            yield "smoothness", -algo.smoothness_weight * np.sum(before[t] * after[t + 1]) / before.shape[1]
    for k, j in itertools.permutations(range(algo.subtasks), 2):
        yield "spread", -algo.spread_weight * np.sum((codes(params)[k] - codes(frozen)[j]) ** 2)


def roma(algo, params, frozen, lesson):
    batch = lesson.batch
    rows, count, agents, actions = batch.seen.legal.shape
    ids = np.tile(np.eye(agents), (rows, count, 1, 1))
    inputs = np.concatenate(
        [batch.seen.obs, batch.last_action[..., None] == np.arange(actions), ids], axis=-1
    )

    def block(weights, name, inputs):
        layers = weights["blocks"][name]["params"]
        features = inputs @ layers["kernel"]
        real = features[:-1][batch.valid].reshape(-1, algo.block_width)
        features = (features - real.mean(axis=0)) / np.sqrt(real.var(axis=0) + 1e-5) * layers[
            "scale"
        ] + layers["shift"]
        features = np.maximum(features, 0.01 * features)
        return mlp(layers["last"], features) if "last" in layers else features

    def gaussian(weights, name, inputs):
        mean, log_variance = np.split(block(weights, name, inputs), 2, axis=-1)
        return mean, np.maximum(np.exp(log_variance), 0.002)

    def unrolled(weights, stream):
        mean, variance = gaussian(weights, "prior", inputs)
        noise = np.stack(
            [norm.ppf(uniforms(word, (rows, agents, algo.role_size))) for word in lesson.noise[:, stream]], 1
        )
        role = mean + np.sqrt(variance) * noise
        hidden = np.stack([memories(weights, batch, b, batch.carry.hidden) for b in range(count)], axis=1)
        heads = (
            np.tensordot(block(weights, "features", role), weights["head"][:-1], axes=1) + weights["head"][-1]
        )
        outputs = np.sum(hidden[..., None] * heads[..., :-1, :], axis=-2) + heads[..., -1, :]
        return (
            pointed(weights, outputs, hidden, batch.seen.obs),
            hidden,
            role,
            mean,
            variance,
        )

    values, _, role, mean, variance = unrolled(params, 0)
    (held, hidden, *_), (target_values, *_) = unrolled(frozen, 0), unrolled(lesson.target, 1)
    for b in range(count):
        yield from q_learning(algo, params, lesson, b, values[:, b], held[:, b], target_values[:, b])

    earlier = np.concatenate([batch.carry.hidden[None], hidden[:-1]]) * ~batch.first[..., None, None]
    inferred, doubt = gaussian(params, "posterior", np.concatenate([earlier, inputs], axis=-1))
    divergence = 0.5 * (np.log(doubt / variance) + (variance + (mean - inferred) ** 2) / doubt - 1)
    vagueness = (
        algo.entropy_weight * norm(mean, np.sqrt(variance)).entropy() + algo.divergence_weight * divergence
    )
    i, j = np.indices((agents, agents)).reshape(2, -1)
    likeness = np.maximum(
        norm.logpdf(role[:, :, j], mean[:, :, i], np.sqrt(variance[:, :, i])) + 13.9, -13.9
    ).mean(-1)
    unlike = abs(
        block(params, "dissimilarity", np.concatenate([role[:, :, i], role[:, :, j]], axis=-1))[..., 0]
    )
    for t, b in np.argwhere(batch.valid):
        yield "identifiability", np.log1p(np.exp(vagueness[t, b].sum() / agents))
        m, delta = ((each[t, b] - each[t, b].min()) / np.ptp(each[t, b]) for each in (likeness, unlike))
        yield "diversity", algo.diversity_weight * np.mean(delta - np.minimum(m + delta, 1))


def rode(algo, params, frozen, lesson):
    batch, target, effects = lesson.batch, lesson.target, params["effects"]
    agents, actions = batch.seen.legal.shape[2:]

    for b in range(batch.valid.shape[1]):
        role, chosen, state = batch.extras.role[:, b], batch.extras.chosen[:, b], batch.seen.state[:, b]
        values, worth = [], []
        for weights, still in ((params, frozen), (frozen, frozen), (target, target)):
            hidden, selector = memories(weights, batch, b, batch.carry.hidden), weights["selector"]
            own = [
                [apply(weights["head"][k], h) for k, h in zip(*row, strict=True)]
                for row in zip(role, hidden, strict=True)
            ]
            outputs = np.array(own) @ still["roles"]["actions"].T
            values.append(pointed(weights, outputs, hidden, batch.seen.obs[:, b]))
            wish = mlp(selector["head"], memories(selector, batch, b, batch.carry.selector))
            worth.append(wish @ still["roles"]["vector"].T)
        yield from q_learning(algo, params, lesson, b, *values)

        for t in np.flatnonzero(chosen[:-1] & batch.valid[:, b]):
            y = 0
            for end in range(t + 1, len(chosen)):
                if not batch.valid[end - 1, b]:
                    break
                y += algo.reward_scale * np.float64(batch.reward[end - 1, b])
                if chosen[end] or not batch.discount[end - 1, b]:
                    greedy = best(worth[1][end], frozen["roles"]["used"] > 0.5)
                    later = mix("qmix", target["role_mixer"], worth[2][end], greedy, state[end], None)
                    y += algo.gamma * batch.discount[end - 1, b] * later
                    yield (
                        "role_td",
                        (mix("qmix", params["role_mixer"], worth[0][t], role[t], state[t], None) - y) ** 2,
                    )
                    break

        for t, i in itertools.product(np.flatnonzero(batch.valid[:, b]), range(agents)):
            acted = np.eye(actions)[batch.last_action[t + 1, b]]
            others = acted * (np.arange(agents) != i)[:, None]
            context = mlp(effects["context"], np.append(batch.seen.obs[t, b, i], others))
            inputs = np.append(context, mlp(effects["embedding"], acted[i]))
            yield "next_obs", np.linalg.norm(mlp(effects["obs"], inputs) - batch.seen.obs[t + 1, b, i])
            yield (
                "reward",
                10 * (mlp(effects["reward"], inputs)[0] - algo.reward_scale * batch.reward[t, b]) ** 2,
            )
