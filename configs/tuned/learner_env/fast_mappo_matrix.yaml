# @package _global_
algo: {layer_norm: false}
rollout: {window: null}
update: {per_rollout: 8}
