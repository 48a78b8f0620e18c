# @package _global_
total_steps: 240_000
lr: 1e-2
algo: {width: 16, gamma: 1, td_lambda: 0, reward_scale: 5}
rollout: {envs: 16, window: null, parts: 1}
# A long memory keeps the values of the branch that the team has left up to date.
replay: {sequences: 16_384, batch: 16, warmup: 64}
update: {per_rollout: 1, target_every: 10, average_rate: 0.05}
epsilon: {start: 0.5, end: 0.05, steps: 200_000}
eval: {every: 20_000, episodes: 16}
log: {every: 20_000}
