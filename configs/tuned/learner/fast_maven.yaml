# @package _global_
algo: {test_latent: likeliest}
rollout: {window: null}
