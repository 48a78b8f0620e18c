# @package _global_
algo: {layer_norm: true, test_latent: likeliest}
