defaults:
  - head: linear
  - mixer: independent
  - _self_
name: iql
learner: td
