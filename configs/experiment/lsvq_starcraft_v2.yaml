# @package _global_
# Figure 11 of the LSVQ paper, on StarCraft II. Vary algo and env.scenario.
defaults:
  - override /algo: lsvq_qmix
  - override /env: smacv2

num_seeds: 4
total_steps: 5_000_000
