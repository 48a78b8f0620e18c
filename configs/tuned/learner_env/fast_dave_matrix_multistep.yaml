# @package _global_
algo:
  layer_norm: false
  samples: 16
  # A larger λ ends nearly every episode before its last step.
  novelty: {start: 0.2, steps: 230_000, width: 16, code_width: 8}
epsilon: {start: 0, end: 0}
