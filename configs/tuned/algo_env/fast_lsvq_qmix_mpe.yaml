# @package _global_
# Positions are unbounded. On raw inputs, some seeds learn and then collapse as their values run away.
algo: {standardise: true}
