# @package _global_
# The football figure of the LSVQ paper (appendix D.1). Vary algo and env.scenario.
defaults:
  - override /algo: lsvq_qmix
  - override /env: grf

num_seeds: 4
total_steps: 5_000_000
