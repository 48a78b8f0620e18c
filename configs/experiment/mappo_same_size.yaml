# @package _global_
# The sizes of JaxMARL's MAPPO: two recurrent networks of width 128 with two dense layers each,
# 128 environments x 128 steps, then 4 passes of 4 batches.
defaults:
  - override /algo: mappo
  - override /env: smax

lr: 2e-3
algo: {width: 128, layers: 2, unit_width: 0, critic: agent, last_action: false, chunk: null, entropy_weight: 0.01}
rollout: {envs: 128, window: 128}
replay: {batch: 32}
update: {per_rollout: 16, optimiser: adam}
