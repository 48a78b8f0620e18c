# @package _global_
# Our own settings: short windows from many environments. `tuned/` adjusts them for an environment.
preset: fast
lr: 1e-3
algo:
  width: 64
  layers: 1
  unit_width: 0
  layer_norm: false
  input_norm: false
  standardise: false
  last_action: true
  gamma: 0.99
  td_lambda: 0.6
  lambda_fade: {share: 1, steps: 200_000}
  reward_scale: 1
rollout: {envs: 64, window: 16, parts: 2}
replay: {sequences: 4096, batch: 16, warmup: 256}
update:
  per_rollout: 8
  optimiser: adam
  damping: 1e-8
  clip: 10
  target_every: 50
  target_rate: 1
  average_rate: 0.003
epsilon: {start: 1, end: 0.05, steps: 100_000}
