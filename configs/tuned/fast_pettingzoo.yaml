# @package _global_
defaults: [fast_jaxmarl, _self_]
algo: {standardise: true}
rollout: {envs: 32}
eval: {episodes: 32}
