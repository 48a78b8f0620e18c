# @package _global_
# Figure 6 of the DAVE slides, on StarCraft II. Vary algo and env.map.
defaults:
  - override /algo: dave
  - override /env: smac

env: {map: 3s5z}
num_seeds: 4
