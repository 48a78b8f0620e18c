# @package _global_
# Figure 3 of the LSVQ paper.
defaults: [smax_mmm2, _self_]

env: {map: 5m_vs_6m}
total_steps: 2_000_000
