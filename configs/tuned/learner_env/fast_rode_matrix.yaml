# @package _global_
algo: {layer_norm: false, embedding_steps: 2000}
# Uniform actions ignore the role, so the selector learns nothing until ε falls.
epsilon: {end: 0.05}
