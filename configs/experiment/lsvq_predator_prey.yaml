# @package _global_
# Figure 7 of the LSVQ paper. Compare with algo=maddpg, and vary env.predators over 3, 6 and 9.
defaults:
  - override /algo: lsvq_maddpg
  - override /env: predator_prey

num_seeds: 4
