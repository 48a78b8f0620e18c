# @package _global_
# Figure 11 of the LSVQ paper, on SMAX's random teams.
defaults: [smax_mmm2, _self_]

env: {map: smacv2_5_units}
total_steps: 5_000_000
