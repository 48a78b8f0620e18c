# @package _global_
# The wrapper and the batch of the football code that is nearest to the LSVQ paper's.
env: {players: last}
replay: {batch: 8, warmup: 8}
eval: {episodes: 32}
