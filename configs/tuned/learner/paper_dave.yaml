# @package _global_
# DAVE acts by its ego policy alone.
epsilon: {start: 0, end: 0}
