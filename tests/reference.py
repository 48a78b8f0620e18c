"""The losses in plain NumPy and float64, one agent and one step at a time, from the papers' equations.

`frozen` holds the weights as seen through a stop-gradient. Differences in `params` alone then give the
gradients that the papers ask for.
"""

import numpy as np


def dense(layer, inputs):
    return inputs @ layer["kernel"] + layer.get("bias", 0)


def mlp(network, inputs):
    layers = network.get("params", network)
    for index in range(len(layers)):
        inputs = dense(layers[f"layer{index}"], np.maximum(inputs, 0) if index else inputs)
    return inputs


def recurrent_step(torso, hidden, obs, last_action, agent):
    weights = torso["params"]
    joined = np.concatenate([weights["obs"]["kernel"], weights["last_action"]["kernel"], weights["id"]])
    actions, agents = len(weights["last_action"]["kernel"]), len(weights["id"])
    inputs = np.concatenate([obs, np.arange(actions) == last_action, np.arange(agents) == agent]) @ joined
    inputs = inputs + weights["obs"]["bias"]
    if "norm" in weights:
        inputs = (inputs - inputs.mean()) / np.sqrt(inputs.var() + 1e-5) * weights["norm"]["scale"] + weights[
            "norm"
        ]["bias"]
    i_r, i_z, i_n = np.split(dense(weights["gru_input"], np.maximum(inputs, 0)), 3)
    h_r, h_z, h_n = np.split(dense(weights["gru_hidden"], hidden), 3)
    reset, keep = 1 / (1 + np.exp(-i_r - h_r)), 1 / (1 + np.exp(-i_z - h_z))
    return (1 - keep) * np.tanh(i_n + reset * h_n) + keep * hidden


def code_index(subtasks, obs):
    return np.argmin(np.linalg.norm(subtasks["codes"] - mlp(subtasks["encoder"], obs), axis=1))


def utilities(params, frozen, batch, sequence):
    """[T+1, N, A]"""
    rows = []
    hidden = list(batch.carry[sequence])
    for t, first in enumerate(batch.first[:, sequence]):
        rows.append([])
        for agent, obs in enumerate(batch.seen.obs[t, sequence]):
            before = 0 * hidden[agent] if first else hidden[agent]
            hidden[agent] = recurrent_step(
                params["torso"], before, obs, batch.last_action[t, sequence, agent], agent
            )
            if "subtasks" in params:
                code = frozen["subtasks"]["codes"][code_index(frozen["subtasks"], obs)]
                generated = mlp(params["head"], code).reshape(len(before) + 1, -1)
                rows[-1].append(hidden[agent] @ generated[:-1] + generated[-1])
            else:
                rows[-1].append(mlp(params["head"], hidden[agent]))
    return np.array(rows)


def mix(name, mixer, chosen, state):
    if name != "qmix":
        return chosen.sum() if name == "vdn" else chosen
    hyper = {part: mlp(network, state) for part, network in mixer["params"].items()}
    hidden = chosen @ np.abs(hyper["w1"]).reshape(len(chosen), -1) + hyper["b1"]
    return np.where(hidden > 0, hidden, np.expm1(hidden)) @ np.abs(hyper["w2"]) + hyper["b2"][0]


def td_loss(algo, params, frozen, target, batch):
    errors = []
    for b in range(batch.valid.shape[1]):
        online, chooser, scorer = (
            utilities(*pair, batch, b) for pair in [(params, frozen), (frozen, frozen), (target, target)]
        )
        agents, later = np.arange(online.shape[1]), None
        for t in reversed(range(len(batch.valid))):
            if not batch.valid[t, b]:
                later = None
                continue
            best = np.where(batch.seen.legal[t + 1, b], chooser[t + 1], -np.inf).argmax(axis=1)
            value = mix(
                algo.mixer.name, target["mixer"], scorer[t + 1, agents, best], batch.seen.state[t + 1, b]
            )
            future = value if later is None else (1 - algo.td_lambda) * value + algo.td_lambda * later
            later = algo.reward_scale * batch.reward[t, b] + algo.gamma * batch.discount[t, b] * future
            taken = online[t, agents, batch.last_action[t + 1, b]]
            errors.append(
                np.mean((mix(algo.mixer.name, params["mixer"], taken, batch.seen.state[t, b]) - later) ** 2)
            )
    return np.mean(errors)


def subtask_losses(beta, live, frozen, batch):
    """Equation 6 of the LSVQ paper."""
    rows = []
    for t, b in np.argwhere(batch.valid):
        obs = batch.seen.obs[t, b]
        index = [code_index(frozen, each) for each in obs]
        encoded, held = mlp(live["encoder"], obs), mlp(frozen["encoder"], obs)
        rebuilt = mlp(live["decoder"], (encoded + frozen["codes"][index] - held).ravel())
        gaps = rebuilt - batch.seen.state[t, b], held - live["codes"][index], encoded - frozen["codes"][index]
        rows.append([np.sum(gap**2) for gap in gaps])
    return dict(
        zip(["reconstruction", "codebook", "commitment"], np.mean(rows, axis=0) * [1, 1, beta], strict=True)
    )


def losses(algo, params, frozen, target, batch):
    own = (
        subtask_losses(algo.head.beta, params["subtasks"], frozen["subtasks"], batch)
        if "subtasks" in params
        else {}
    )
    return {"td": td_loss(algo, params, frozen, target, batch), **own}
