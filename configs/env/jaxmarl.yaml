defaults:
  - optional family: jaxmarl
name: jaxmarl
id: null
kwargs: {}
max_steps: null
bootstrap_at_limit: true
