# @package _global_
# A step of the engine costs far more than learning from it, so each is replayed many times.
# A goal comes long after the pass that made it. With less exploring or shorter traces, teams just shoot at once.
total_steps: 500_000
algo: {layer_norm: true, standardise: true, td_lambda: 0.9}
rollout: {envs: 16, window: 32}
replay: {sequences: 4096, batch: 32, warmup: 64}
update: {per_rollout: 16, target_every: 100, average_rate: 0.01}
eval: {every: 50_000, episodes: 32}
log: {every: 5000}
