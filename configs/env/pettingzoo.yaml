defaults:
  - optional family: pettingzoo
  - workers: default
  - _self_
name: pettingzoo
id: null
kwargs: {}
bootstrap_at_limit: true
