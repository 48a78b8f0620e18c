# @package _global_
# SMAC scales a won battle to 20, and SMAX to 2.
algo:
  reward_scale: 10
