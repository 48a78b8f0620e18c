# @package _global_
# The SMACv2 figure of the DAVE slides, on StarCraft II. Vary algo and env.scenario.
defaults:
  - override /algo: dave
  - override /env: smacv2

num_seeds: 4
total_steps: 5_000_000
