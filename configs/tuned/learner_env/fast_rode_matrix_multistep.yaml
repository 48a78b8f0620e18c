# @package _global_
defaults: [fast_rode_matrix]
