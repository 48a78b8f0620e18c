# @package _global_
# While rewards are rare, an entropy bonus can widen the Gaussian without limit.
lr: 2e-3
algo: {td_lambda: 0.9, entropy_weight: 0}
rollout: {envs: 128}
replay: {batch: 32}
update: {per_rollout: 8}
