# @package _global_
# The work of JaxMARL's QMIX at width 64, for timing alone: 16 environments x 128 steps,
# then 8 updates on 32 sequences of 128 steps.
defaults:
  - override /algo: qmix
  - override /env: smax

num_seeds: 2
total_steps: 200_000
algo: {width: 64, unit_width: 0, layer_norm: false, last_action: false, td_lambda: 0}
rollout: {envs: 16, window: 128}
replay: {sequences: 512, batch: 32, warmup: 32}
update: {per_rollout: 8, optimiser: adam, target_every: 80, average_rate: 1}
