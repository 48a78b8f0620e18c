# @package _global_
lr: 1e-3
algo: {layer_norm: false, information_weight: 300, entropy_weight: 0.001, discriminator_width: 16, policy_width: 16}
epsilon: {end: 0.05, steps: 100}
