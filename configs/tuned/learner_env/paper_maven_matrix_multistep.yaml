# @package _global_
defaults: [paper_maven_matrix]
