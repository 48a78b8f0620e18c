# @package _global_
# Figure 6 of the LSVQ paper. Compare with algo=lsvq_qmix and algo=qmix, and vary env.map.
defaults:
  - override /algo: qmix_large
  - override /env: smax

env: {map: MMM2}
num_seeds: 4
total_steps: 5_000_000
