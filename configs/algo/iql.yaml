defaults:
  - head: linear
  - mixer: independent
  - learner: td
  - _self_
name: iql
