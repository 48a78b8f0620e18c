# @package _global_
# We have not run the game, so these follow the settings of the simulator that imitates it.
defaults: [fast_smaclite, _self_]
total_steps: 2_000_000
epsilon: {steps: 50_000}
