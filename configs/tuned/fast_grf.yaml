# @package _global_
# A step of the engine costs far more than learning from it, so each is replayed many times.
total_steps: 300_000
algo: {layer_norm: true, standardise: true, td_lambda: 0.8}
rollout: {envs: 16}
replay: {sequences: 4096, batch: 32, warmup: 64}
update: {per_rollout: 8, average_rate: 0.01}
epsilon: {steps: 40_000}
eval: {every: 25_000, episodes: 32}
log: {every: 5000}
