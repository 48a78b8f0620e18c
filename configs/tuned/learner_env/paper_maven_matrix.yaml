# @package _global_
algo: {information_weight: 1, entropy_weight: 0.001}
epsilon: {end: 0.01, steps: 100}
