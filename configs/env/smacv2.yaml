defaults:
  - optional family: smax
  - workers: default
  - _self_
name: smacv2
scenario: protoss_5_vs_5
kwargs: {}
bootstrap_at_limit: false
# A launch of the game is slow.
timeout_s: 300
