# @package _global_
rollout: {envs: 32}
replay: {sequences: 2048, warmup: 64}
