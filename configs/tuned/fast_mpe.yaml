# @package _global_
# Particles need little memory, so many short windows teach more than a few long ones.
algo: {layer_norm: true, gamma: 0.9, td_lambda: 0.3}
rollout: {envs: 128, window: 4}
replay: {sequences: 32_768, batch: 64}
