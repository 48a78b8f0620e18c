# @package _global_
total_steps: 1_000_000
algo: {layer_norm: true, standardise: true, td_lambda: 0.8, reward_scale: 0.1}
rollout: {envs: 32, window: 8}
replay: {sequences: 32_768, batch: 32, warmup: 256}
update: {per_rollout: 4}
eval: {every: 50_000, episodes: 16}
