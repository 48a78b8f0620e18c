# @package _global_
# Figure 7 of the DAVE slides: the ablation of M. Vary algo.samples over 1, 10 and 100.
defaults:
  - override /algo: dave
  - override /env: smax

env: {map: 3s5z}
num_seeds: 4
algo:
  samples: 10
  novelty: {start: 0}
