# @package _global_
algo: {alpha: 0.5}
epsilon: {steps: 1_000_000}
