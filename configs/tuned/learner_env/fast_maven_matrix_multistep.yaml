# @package _global_
algo: {layer_norm: false, information_weight: 30, entropy_weight: 0.001, discriminator_width: 16, policy_width: 16}
epsilon: {end: 0.01, steps: 100}
