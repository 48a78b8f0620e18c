# @package _global_
defaults: [fast_qtran_smax]
