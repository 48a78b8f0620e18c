# @package _global_
defaults: [fast_dave_smax]
