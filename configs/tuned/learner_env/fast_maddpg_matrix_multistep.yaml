# @package _global_
defaults: [fast_maddpg_matrix]
