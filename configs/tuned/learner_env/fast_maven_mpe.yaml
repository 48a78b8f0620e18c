# @package _global_
rollout: {envs: 32}
replay: {sequences: 2048, batch: 16, warmup: 64}
