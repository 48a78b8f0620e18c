# @package _global_
# As in FACMAC's MA-MuJoCo, an agent sees its own joint and no other.
env: {depth: 0}
eval: {episodes: 16}
