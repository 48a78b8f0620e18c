# @package _global_
defaults: [fast_qmix_matrix]
