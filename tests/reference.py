"""The losses in plain NumPy and float64, one agent and one step at a time, from the papers' equations.

`frozen` holds the weights as seen through a stop-gradient. Differences in `params` alone then give the
gradients that the papers ask for.
"""

import numpy as np
from scipy.special import expit, log_softmax, softmax


def dense(layer, inputs):
    return inputs @ layer["kernel"] + layer.get("bias", 0)


def mlp(network, inputs):
    layers = network.get("params", network)
    for index in range(len(layers)):
        inputs = dense(layers[f"layer{index}"], np.maximum(inputs, 0) if index else inputs)
    return inputs


def embedded(units, obs):
    """Each team's embeddings, for 3m: 2 allies and 3 enemies of 13 features each."""
    teams = {"allies": [], "enemies": []}
    for index, slot in enumerate(np.float64(obs[:65]).reshape(5, 13)):
        team = "allies" if index < 2 else "enemies"
        z = np.maximum(np.append(slot, [np.hypot(slot[1], slot[2]), 1]) @ units[team]["kernel"], 0)
        teams[team].append(z * slot.any())
    return teams


def pointed(params, values, hidden, obs):
    """The values, with any leading axes, once the pointer has set those of the attacks: actions 5 to 7."""
    if "units" not in params["torso"]:
        return values
    units, result = params["torso"]["units"], values.copy()
    for row in np.ndindex(hidden.shape[:-1]):
        for j, z in enumerate(embedded(units, obs[row])["enemies"]):
            head = 0.9 * values[row][5:].mean() + 0.1 * values[row][5 + j]
            result[row][5 + j] = head + hidden[row] @ units["query"] @ z
    return result


def recurrent_step(torso, hidden, obs, last_action, agent):
    weights = torso["params"]
    ids = weights.get("id", weights["obs"]["kernel"][:0])
    if "units" in torso:
        sums = [sum(team) / np.sqrt(len(team)) for team in embedded(torso["units"], obs).values()]
        obs = np.concatenate([obs[65:], *sums])
    joined = np.concatenate([weights["obs"]["kernel"], weights["last_action"]["kernel"], ids])
    actions, agents = len(weights["last_action"]["kernel"]), len(ids)
    acted = last_action if np.ndim(last_action) else np.arange(actions) == last_action
    inputs = np.concatenate([obs, acted, np.arange(agents) == agent]) @ joined + weights["obs"]["bias"]
    inputs = activate(weights.get("norm"), inputs)
    if "dense1" in weights:
        inputs = activate(weights.get("norm1"), mlp(weights["dense1"], inputs))
    return gru(weights, hidden, inputs)


def activate(norm, inputs):
    if norm:
        inputs = (inputs - inputs.mean()) / np.sqrt(inputs.var() + 1e-5) * norm["scale"] + norm["bias"]
    return np.maximum(inputs, 0)


def gru(weights, hidden, inputs):
    i_r, i_z, i_n = np.split(dense(weights["gru_input"], inputs), 3)
    h_r, h_z, h_n = np.split(dense(weights["gru_hidden"], hidden), 3)
    reset, keep = expit(i_r + h_r), expit(i_z + h_z)
    return (1 - keep) * np.tanh(i_n + reset * h_n) + keep * hidden


def code_index(subtasks, obs):
    return np.argmin(np.linalg.norm(subtasks["codes"] - mlp(subtasks["encoder"], obs), axis=1))


def memories(params, batch, b, carry):
    """[T+1, N, H] for sequence b."""
    rows, hidden = [], carry[b]
    for t, first in enumerate(batch.first[:, b]):
        inputs = zip(hidden * (not first), batch.seen.obs[t, b], batch.last_action[t, b], strict=True)
        hidden = np.array([recurrent_step(params["torso"], *each, i) for i, each in enumerate(inputs)])
        rows.append(hidden)
    return np.array(rows)


def utilities(params, frozen, batch, b, carry):
    """[T+1, N, A] for sequence b."""
    hidden, head = memories(params, batch, b, carry), params["head"]

    def output(t, i):
        if "subtasks" in params:
            code = frozen["subtasks"]["codes"][code_index(frozen["subtasks"], batch.seen.obs[t, b, i])]
            generated = mlp(head, code).reshape(hidden.shape[-1] + 1, -1)
            return hidden[t, i] @ generated[:-1] + generated[-1]
        if "latent" in head:
            return hidden[t, i] @ (
                head["latent"][batch.extras.latent[t, b]] + head["id"][i] + head["bias"][0]
            )
        return mlp(head, hidden[t, i])

    outputs = np.array([[output(t, i) for i in range(hidden.shape[1])] for t in range(len(hidden))])
    return pointed(params, outputs, hidden, batch.seen.obs[:, b])


def at(values, action):
    return values[np.arange(len(action)), action]


def best(values, legal):
    return np.where(legal, values, -np.inf).argmax(axis=-1)


def mix(name, mixer, values, action, state, legal, frozen=None):
    """Q_tot at one row. `frozen` is (mixer, values) as seen through a stop-gradient."""
    chosen = at(values, action)
    if name in ("vdn", "independent"):
        return chosen.sum() if name == "vdn" else chosen
    if name == "dense":
        return (mlp(mixer["joint"], np.append(state, chosen)) + mlp(mixer["state"], state))[0]
    if name == "qplex":
        return qplex(mixer, values, action, state, legal, *(frozen or (mixer, values)))
    hyper = {part: mlp(network, state) for part, network in mixer["params"].items()}
    w1, w2 = (np.abs(hyper[part]) if name == "qmix" else hyper[part] for part in ("w1", "w2"))
    hidden = chosen @ w1.reshape(len(chosen), -1) + hyper["b1"]
    return np.where(hidden > 0, hidden, np.expm1(hidden)) @ w2 + hyper["b2"][0]


def qplex(mixer, values, action, state, legal, frozen_mixer, frozen_values):
    acted = np.append(state, np.eye(values.shape[1])[action])
    kappa = 0
    for h in range(len(mixer["f"]["params"]["layer0"]["bias"])):
        f, g, k = (
            {
                name: {part: stack[h] for part, stack in layer.items()}
                for name, layer in mixer[net]["params"].items()
            }
            for net in "fgk"
        )
        kappa += np.abs(mlp(f, state)) * expit(mlp(g, state)) * expit(mlp(k, acted))
    gap = at(frozen_values, action) - at(frozen_values, best(frozen_values, legal))
    advantage = np.abs(mlp(frozen_mixer["w"], state)) * gap
    rescaled = np.abs(mlp(mixer["w"], state)) * at(values, action) + mlp(mixer["c"], state)
    return rescaled.sum() + (kappa - 1) @ advantage


def joint_values(name, params, frozen, batch, b, carry):
    """(Q_tot as a function of the row and the joint action, the frozen utilities) for sequence b."""
    held = utilities(frozen, frozen, batch, b, carry)
    values = held if params is frozen else utilities(params, frozen, batch, b, carry)

    def value(t, action):
        state = batch.seen.state[t, b]
        if "latent" in params["head"]:
            state = np.append(state, np.eye(len(params["head"]["latent"]))[batch.extras.latent[t, b]])
        legal = batch.seen.legal[t, b]
        return mix(name, params["mixer"], values[t], action, state, legal, (frozen["mixer"], held[t]))

    return value, held


def transitions(algo, batch, b, value_at):
    """(t, joint action, λ-return) for the valid transitions of sequence b, given each row's value."""
    later = None
    for t in reversed(range(len(batch.valid))):
        if not batch.valid[t, b]:
            later = None
            continue
        value = value_at(t + 1)
        future = value if later is None else (1 - algo.td_lambda) * value + algo.td_lambda * later
        later = algo.reward_scale * batch.reward[t, b] + algo.gamma * batch.discount[t, b] * future
        yield t, batch.last_action[t + 1, b], later


def td(algo, params, frozen, lesson, b, carry=None):
    batch, target, name = lesson.batch, lesson.target, algo.mixer.name
    carry = batch.carry if carry is None else carry
    online, chooser = joint_values(name, params, frozen, batch, b, carry)
    scorer, _ = joint_values(name, target, target, batch, b, carry)
    greedy = best(chooser, batch.seen.legal[:, b])
    for t, action, y in transitions(algo, batch, b, lambda t: scorer(t, greedy[t])):
        yield "td", np.mean((online(t, action) - y) ** 2)


def weighted(algo, params, frozen, lesson, b):
    batch, target = lesson.batch, lesson.target["critic"]
    online, chooser = joint_values("qmix", params, frozen, batch, b, batch.carry.actor)
    held, _ = joint_values("qmix", frozen, frozen, batch, b, batch.carry.actor)
    critic, _ = joint_values("dense", params["critic"], params["critic"], batch, b, batch.carry.critic)
    scorer, _ = joint_values("dense", target, target, batch, b, batch.carry.critic)
    greedy = best(chooser, batch.seen.legal[:, b])
    for t, action, y in transitions(algo, batch, b, lambda t: scorer(t, greedy[t])):
        if algo.weighting == "optimistic":
            full = held(t, action) < y
        else:
            full = (action == greedy[t]).all() or y > scorer(t, greedy[t])
        yield "td", (1 if full else algo.alpha) * (online(t, action) - y) ** 2
        yield "critic_td", (critic(t, action) - y) ** 2


def qtran(algo, params, frozen, lesson, b):
    batch = lesson.batch

    def joint_of(weights):
        hidden = memories(weights, batch, b, batch.carry)

        def joint(t, action):
            acted = np.eye(batch.seen.legal.shape[-1])[action]
            if units := weights["torso"].get("units"):
                enemies = [embedded(units, obs)["enemies"] for obs in batch.seen.obs[t, b]]
                acted = np.hstack([acted, np.einsum("ne,ned->nd", acted[:, 5:], enemies)])
            encoded = mlp(weights["encoder"], np.concatenate([hidden[t], acted], axis=1)).sum(axis=0)
            return mlp(weights["joint"], np.append(batch.seen.state[t, b], encoded))[0]

        return joint

    online, held, scorer = map(joint_of, (params, frozen, lesson.target))
    summed, chooser = joint_values("vdn", params, frozen, batch, b, batch.carry)
    greedy = best(chooser, batch.seen.legal[:, b])
    for t, action, y in transitions(algo, batch, b, lambda t: scorer(t, greedy[t])):
        v = mlp(params["state_value"], batch.seen.state[t, b])[0]
        yield "td", (online(t, action) - y) ** 2
        yield "optimal", algo.optimal_weight * (summed(t, greedy[t]) - held(t, greedy[t]) + v) ** 2
        yield "bound", algo.bound_weight * min(0, summed(t, action) - held(t, action) + v) ** 2


def maven(algo, params, frozen, lesson):
    batch, gains, endings = lesson.batch, [], 0
    for b in range(batch.valid.shape[1]):
        yield from td(algo, params, frozen, lesson, b, batch.carry.hidden)
        values = utilities(params, frozen, batch, b, batch.carry.hidden)
        summary, opening = batch.carry.summary[b], batch.carry.opening[b]
        for t in np.flatnonzero(batch.valid[:, b]):
            latent, state, first = batch.extras.latent[t, b], batch.seen.state[t, b], batch.first[t, b]
            if first:
                summary, opening = 0 * summary, state
            chances = softmax(np.where(batch.seen.legal[t, b], values[t], -np.inf), axis=-1)
            summary = gru(params["discriminator"]["reader"]["params"], summary, np.append(chances, state))
            log_chance = log_softmax(mlp(params["latent_policy"], opening))[latent]
            gains.append((algo.entropy_weight * first - algo.reward_scale * batch.reward[t, b]) * log_chance)
            if batch.extras.last[t, b] or not batch.discount[t, b]:
                endings += 1
                guess = log_softmax(mlp(params["discriminator"]["guesser"], summary))
                yield "information", -algo.information_weight * guess[latent]
    yield "latent_policy", sum(gains) / endings


def scramble(word, counter):
    mixed = (int(word) + (counter + 1) * 0x9E3779B9) % 2**32
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        mixed = (mixed ^ mixed >> shift) * factor % 2**32
    return mixed


def uniforms(word, shape, start=0):
    words = [scramble(word, start + counter) for counter in range(np.prod(shape))]
    return (np.reshape(words, shape) // 2**9 + 0.5) / 2**23


def relaxed(logits, held, legal, word, t):
    """A straight-through Gumbel-softmax draw at row t."""
    noise = np.where(legal, -np.log(-np.log(uniforms(word, logits.shape, t * logits.size))), -np.inf)
    hard = np.eye(logits.shape[1])[np.argmax(held + noise, axis=1)]
    return hard + softmax(logits + noise, axis=1) - softmax(held + noise, axis=1)


def reconstruction_error(auto_encoder, state, action, actions):
    rebuilt, logits = np.split(mlp(auto_encoder, np.append(state, np.eye(actions)[action])), [len(state)])
    return (
        np.mean((rebuilt - state) ** 2) - at(log_softmax(logits.reshape(-1, actions), axis=1), action).sum()
    )


def dave(algo, params, frozen, lesson, b):
    batch, legal = lesson.batch, lesson.batch.seen.legal[:, b]
    _, agents, actions = legal.shape
    logits, held_logits = (utilities(each, frozen, batch, b, batch.carry.actor) for each in (params, frozen))
    online, held, scorer = (
        joint_values(algo.mixer.name, live["critic"], still["critic"], batch, b, batch.carry.critic)[0]
        for live, still in ((params, frozen), (frozen, frozen), (lesson.target, lesson.target))
    )

    def draws(t, sign):
        edges = softmax(np.where(legal[t], sign * held_logits[t], -np.inf), axis=-1).cumsum(axis=-1)
        words = [scramble(lesson.noise[b, int(sign < 0)], t * agents + i) for i in range(agents)]
        return [
            np.array([np.searchsorted(edges[i], scramble(word, m) / 2**32) for i, word in enumerate(words)])
            for m in range(algo.samples)
        ]

    for t, action, y in transitions(
        algo, batch, b, lambda t: np.mean([scorer(t, u) for u in draws(t, 1)], axis=0)
    ):
        state, log_chances = (
            batch.seen.state[t, b],
            log_softmax(np.where(legal[t], logits[t], -np.inf), axis=-1),
        )
        yield "td", np.mean((online(t, action) - y) ** 2)
        yield "ego", -at(log_chances, max(draws(t, 1), key=lambda u: np.mean(held(t, u)))).sum()
        if algo.novelty.start:
            novel = max(
                draws(t, -1), key=lambda u: reconstruction_error(frozen["auto_encoder"], state, u, actions)
            )
            weight = algo.novelty.start * max(0, 1 - lesson.env_steps / algo.novelty.steps)
            yield "novelty", -weight * at(log_chances, novel).sum()
            yield "auto_encoder", reconstruction_error(params["auto_encoder"], state, action, actions)


def subtask_losses(head, live, frozen, batch):
    """Equation 6 of the LSVQ paper. The first step of each stride stands for the rest."""
    rows = []
    for step, b in np.argwhere(batch.valid):
        t = step - step % head.stride
        obs = batch.seen.obs[t, b]
        index = [code_index(frozen, each) for each in obs]
        encoded, held = mlp(live["encoder"], obs), mlp(frozen["encoder"], obs)
        rebuilt = mlp(live["decoder"], (encoded + frozen["codes"][index] - held).ravel())
        gaps = rebuilt - batch.seen.state[t, b], held - live["codes"][index], encoded - frozen["codes"][index]
        rows.append([np.sum(gap**2) for gap in gaps])
    means = np.mean(rows, axis=0) * [1, 1, head.beta]
    return dict(zip(["reconstruction", "codebook", "commitment"], means, strict=True))


def by_sequence(learner):
    def terms(algo, params, frozen, lesson):
        for b in range(lesson.batch.valid.shape[1]):
            yield from learner(algo, params, frozen, lesson, b)

    return terms


def losses(learner, algo, params, frozen, lesson):
    """Each term's mean."""
    terms = {}
    for name, term in learner(algo, params, frozen, lesson):
        terms.setdefault(name, []).append(term)
    means = {name: np.mean(values) for name, values in terms.items()}
    if "subtasks" in params:
        means |= subtask_losses(algo.head, params["subtasks"], frozen["subtasks"], lesson.batch)
    return means
