# @package _global_
rollout: {envs: 32}
replay: {sequences: 2048, warmup: 64}
update: {per_rollout: 4}
