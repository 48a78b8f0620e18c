# @package _global_
# Figure 3 of the LSVQ paper.
defaults: [smax_mmm2, _self_]

env: {map: corridor}
total_steps: 5_000_000
