# @package _global_
# A step of the simulator costs far more than learning from it, so each is replayed many times.
total_steps: 150_000
algo: {layer_norm: true, reward_scale: 3}
rollout: {envs: 8}
replay: {sequences: 8192, batch: 32, warmup: 64}
update: {per_rollout: 4, average_rate: 0.01}
epsilon: {steps: 10_000}
eval: {every: 25_000, episodes: 32}
log: {every: 5000}
