# @package _global_
algo:
  layer_norm: true
  novelty: {steps: 100_000}
# A little uniform choice keeps the ego's mistakes in view once λ is 0.
epsilon: {start: 0.02, end: 0.02}
