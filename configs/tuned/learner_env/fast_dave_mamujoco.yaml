# @package _global_
defaults: [fast_dave_smax, _self_]
algo: {samples: 16}
