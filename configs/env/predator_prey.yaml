defaults:
  - optional family: predator_prey
name: predator_prey
predators: 3
max_steps: null
bootstrap_at_limit: true
