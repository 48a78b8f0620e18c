# @package _global_
# On raw inputs, some seeds get worse after they have begun to learn.
algo: {standardise: true}
