# @package _global_
algo: {layer_norm: true, td_lambda: 0.8, lambda_fade: {share: 1}, critic: team, entropy_weight: 0.02}
rollout: {envs: 64, window: 16}
replay: {sequences: null, batch: 16, warmup: 1}
update: {per_rollout: 12, clip: 0.5, average_rate: 0.02}
epsilon: {start: 0, end: 0}
