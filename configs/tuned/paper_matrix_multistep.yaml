# @package _global_
# MAVEN's protocol for its game.
total_steps: 105_000
replay: {sequences: 1000}
epsilon: {end: 0.01}
eval: {every: 1000, episodes: 64}
log: {every: 1000}
