# @package _global_
# Figure 3 of the LSVQ paper.
defaults: [smax_mmm2, _self_]

env: {map: 27m_vs_30m}
total_steps: 5_000_000
