# @package _global_
# Figure 17 of the DAVE slides. Vary algo and env.task.
defaults:
  - override /algo: dave
  - override /env: mamujoco

num_seeds: 4
total_steps: 2_000_000
