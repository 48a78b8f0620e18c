# @package _global_
defaults: [fast_mappo_matrix]
