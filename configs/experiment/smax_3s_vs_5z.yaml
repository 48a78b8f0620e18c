# @package _global_
# Figure 3 of the LSVQ paper.
defaults: [smax_mmm2, _self_]

env: {map: 3s_vs_5z}
total_steps: 2_000_000
