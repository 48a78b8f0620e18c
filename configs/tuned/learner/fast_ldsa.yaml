# @package _global_
algo: {layer_norm: true}
