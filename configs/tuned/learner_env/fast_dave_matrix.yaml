# @package _global_
algo:
  width: 32
  layer_norm: false
  samples: 16
  novelty: {start: 1, steps: 35_000, width: 16, code_width: 8}
  # With a large state and large values the mixer starts with sharp bends, and can fit a rough table.
  reward_scale: 300
env: {state: 10}
epsilon: {start: 0, end: 0}
