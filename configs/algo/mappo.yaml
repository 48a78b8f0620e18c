defaults:
  - head: linear
  - mixer: none
  - learner: mappo
  - _self_
name: mappo
