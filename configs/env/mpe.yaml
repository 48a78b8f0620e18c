defaults:
  - optional family: mpe
name: mpe
id: simple_spread
kwargs: {}
max_steps: null
bootstrap_at_limit: true
