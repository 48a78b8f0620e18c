# @package _global_
# The slides give no protocol for these games. One step is one episode.
total_steps: 50_000
eval: {every: 1000, episodes: 32}
log: {every: 1000}
