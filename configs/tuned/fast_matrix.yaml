# @package _global_
total_steps: 40_000
lr: 3e-3
algo: {width: 16, layer_norm: false, td_lambda: 0, reward_scale: 5}
env: {standardise: true}
rollout: {envs: 16, window: null, parts: 1}
replay: {sequences: 2048, batch: 32, warmup: 64}
update: {per_rollout: 1, average_rate: 0.05}
# Uniform play shows the whole table, which is the baselines' best case.
epsilon: {start: 1, end: 1, steps: 20_000}
eval: {every: 4000, episodes: 16}
log: {every: 4000}
