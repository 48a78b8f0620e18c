# @package _global_
# Figure 4 and tables 2 and 3 of the DAVE slides. Vary algo, env.game and env.k.
defaults:
  - override /algo: dave
  - override /env: matrix

num_seeds: 100
