# @package _global_
algo:
  novelty: {steps: 25_000}
