# @package _global_
defaults: [fast_smac]
