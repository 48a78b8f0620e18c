# @package _global_
# Table 2 of the LSVQ paper, and PyMARL's defaults where the table is silent.
preset: paper
lr: 5e-4
algo:
  width: 64
  layers: 1
  unit_width: 0
  layer_norm: false
  input_norm: false
  standardise: false
  last_action: true
  gamma: 0.99
  td_lambda: 0
  lambda_fade: {share: 1, steps: 200_000}
  reward_scale: 1
rollout: {envs: 1, window: null, parts: 1}
replay: {sequences: 5000, batch: 32, warmup: 32}
update:
  per_rollout: 1
  optimiser: rmsprop
  damping: 1e-5
  clip: 10
  target_every: 200
  target_rate: 1
  average_rate: 1
epsilon: {start: 1, end: 0.05, steps: 50_000}
