# @package _global_
algo: {layer_norm: false, alpha: 0.1, critic_width: 32}
