# @package _global_
# Five passes over 8 x 400 steps.
algo:
  layers: 2
  layer_norm: true
  input_norm: true
  last_action: false
  td_lambda: 0.95
  orthogonal: true
  chunk: 10
rollout: {envs: 8, window: 400}
replay: {sequences: null, batch: 8, warmup: 1}
update: {per_rollout: 5, optimiser: adam}
epsilon: {start: 0, end: 0}
