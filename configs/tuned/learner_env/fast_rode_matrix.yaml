# @package _global_
algo: {layer_norm: false, embedding_steps: 2000}
