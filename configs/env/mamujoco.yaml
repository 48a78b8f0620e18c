defaults:
  - optional family: mamujoco
  - workers: default
  - _self_
name: mamujoco
task: Hopper
bins: 31
depth: 1
bootstrap_at_limit: true
