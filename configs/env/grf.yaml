defaults:
  - optional family: grf
  - workers: default
  - _self_
name: grf
scenario: 3_vs_1_with_keeper
players: controlled
bootstrap_at_limit: false
