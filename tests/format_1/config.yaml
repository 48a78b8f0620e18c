preset: fast
seed: 0
num_seeds: 1
total_steps: 100
lr: 0.001
run_dir: null
algo:
  name: lsvq_qmix
  head:
    name: lsvq
    codes: 8
    code_width: 2
    width: 4
    beta: 0.4
    stride: 1
    copy_to_target: true
    unit_codes: false
    restart_below: 0.0
    pretrain_steps: 0
  mixer:
    name: qmix
    embed: 2
    width: 4
  width: 4
  layers: 1
  unit_width: 0
  layer_norm: false
  input_norm: false
  standardise: false
  last_action: true
  gamma: 0.99
  td_lambda: 0.6
  lambda_fade:
    share: 1.0
    steps: 200000
  reward_scale: 30.0
  learner: td
  as_large_as: null
env:
  max_steps: null
  bootstrap_at_limit: false
  name: smax
  map: 3m
  engine: native
rollout:
  envs: 8
  window: 6
  parts: 2
replay:
  sequences: 8
  batch: 8
  warmup: 8
update:
  per_rollout: 8
  optimiser: adam
  damping: 1.0e-08
  clip: 10.0
  target_every: 50
  target_rate: 1.0
  average_rate: 0.003
epsilon:
  start: 1.0
  end: 0.05
  steps: 100000
eval:
  every: 100000
  episodes: 6
log:
  every: 25000
checkpoint:
  every_s: 300.0
wandb:
  mode: disabled
  project: jaxlsvq
  entity: null
  group: null
