# @package _global_
# The SMACv2 figure of the DAVE slides, on SMAX's random teams. Vary algo and env.map.
defaults:
  - override /algo: dave
  - override /env: smax

env: {map: smacv2_5_units}
num_seeds: 4
total_steps: 5_000_000
