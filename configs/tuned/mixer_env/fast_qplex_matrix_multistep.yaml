# @package _global_
defaults: [fast_qplex_matrix]
