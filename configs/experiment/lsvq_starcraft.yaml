# @package _global_
# Figure 3 of the LSVQ paper, on StarCraft II. Vary algo and env.map.
defaults:
  - override /algo: lsvq_qmix
  - override /env: smac

num_seeds: 4
total_steps: 5_000_000
