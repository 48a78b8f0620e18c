# @package _global_
algo:
  reward_scale: 30
