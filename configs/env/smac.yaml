defaults:
  - optional family: smax
  - workers: default
  - _self_
name: smac
map: MMM2
kwargs: {}
bootstrap_at_limit: false
# A launch of the game is slow.
timeout_s: 300
