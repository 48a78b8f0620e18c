# @package _global_
# The search for a novel joint action more than doubles the time of a step.
algo:
  novelty: {start: 0}
