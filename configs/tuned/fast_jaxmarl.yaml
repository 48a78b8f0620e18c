# @package _global_
# For a task of unknown scales and horizon: between the settings for battles and for particles.
algo: {layer_norm: true, gamma: 0.95}
rollout: {window: 8}
replay: {sequences: 8192, batch: 32}
