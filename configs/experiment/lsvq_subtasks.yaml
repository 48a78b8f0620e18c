# @package _global_
# Figure 8 of the LSVQ paper: the ablation of K. Vary algo.head.codes over 1, 4, 8 and 16.
# K = 1 is the control, with the same networks and no subtasks.
defaults:
  - override /algo: lsvq_qmix
  - override /env: smax

env: {map: MMM2}
num_seeds: 4
total_steps: 5_000_000
algo:
  head: {codes: 1}
