# @package _global_
# Figure 5 of the DAVE slides. Vary algo.
defaults:
  - override /algo: dave
  - override /env: matrix_multistep

num_seeds: 100
