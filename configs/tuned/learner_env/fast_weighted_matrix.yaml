# @package _global_
algo: {layer_norm: false, alpha: 0.01, critic_width: 32}
