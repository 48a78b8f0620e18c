# @package _global_
defaults: [paper_qplex_matrix]
