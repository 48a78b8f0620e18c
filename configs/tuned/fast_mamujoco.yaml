# @package _global_
total_steps: 1_000_000
lr: 5e-4
# With γ = 0.99, Hopper earns more from a dive than from staying up.
algo: {layer_norm: true, standardise: true, gamma: 0.995, td_lambda: 0.9, reward_scale: 0.1}
rollout: {envs: 32, window: 8}
replay: {sequences: 8192, batch: 16, warmup: 256}
update: {per_rollout: 16}
eval: {every: 50_000, episodes: 16}
