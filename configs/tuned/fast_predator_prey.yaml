# @package _global_
algo: {layer_norm: true, gamma: 0.85, td_lambda: 0.3, reward_scale: 0.1}
rollout: {envs: 128, window: 8}
replay: {sequences: 32_768, batch: 32}
