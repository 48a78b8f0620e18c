defaults:
  - optional family: smax
name: smax
map: 2s3z
engine: native
max_steps: null
bootstrap_at_limit: false
