# @package _global_
# Figure 4 of the LSVQ paper. Compare with algo=lsvq_qmix, and vary env.map.
defaults:
  - override /algo: lsvq_qmix_pt
  - override /env: smax

env: {map: MMM2}
num_seeds: 4
total_steps: 5_000_000
