# @package _global_
# The main job: LSVQ-QMIX on MMM2.
defaults:
  - override /algo: lsvq_qmix
  - override /env: smax

env:
  map: MMM2
num_seeds: 2
total_steps: 2_000_000
eval: {every: 40_000}
log: {every: 20_000}
