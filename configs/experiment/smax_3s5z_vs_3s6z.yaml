# @package _global_
# Figure 3 of the LSVQ paper.
defaults: [smax_mmm2, _self_]

env: {map: 3s5z_vs_3s6z}
total_steps: 5_000_000
