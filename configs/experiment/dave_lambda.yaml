# @package _global_
# Figure 8 of the DAVE slides: the ablation of λ. Vary algo.novelty.start over 0, 0.1 and 0.5,
# and env.map over 3s_vs_5z, 3s5z and MMM2, whose joint actions grow in number.
defaults:
  - override /algo: dave
  - override /env: smax

env: {map: 3s_vs_5z}
num_seeds: 4
algo:
  novelty: {start: 0.5, steps: 500_000}
# λ is then the only exploration.
epsilon: {start: 0, end: 0}
