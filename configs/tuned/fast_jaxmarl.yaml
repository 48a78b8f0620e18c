# @package _global_
# For a task of unknown scales and horizon: between the settings for battles and for particles.
# One-step targets, because a λ-return counts exploratory mistakes against the action before them.
algo: {layer_norm: true, gamma: 0.95, td_lambda: 0}
rollout: {window: 8}
replay: {sequences: 8192, batch: 32}
