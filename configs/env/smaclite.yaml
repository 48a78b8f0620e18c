defaults:
  - optional family: smax
  - workers: default
  - _self_
name: smaclite
map: 2s3z
kwargs: {}
bootstrap_at_limit: false
