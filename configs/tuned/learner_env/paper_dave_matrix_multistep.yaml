# @package _global_
algo:
  novelty: {steps: 52_500}
