# @package _global_
algo: {layer_norm: true, alpha: 0.5, critic_width: 64}
