# @package _global_
defaults: [fast_lsvq_qmix_mpe]
