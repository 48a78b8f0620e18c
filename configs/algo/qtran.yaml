defaults:
  - head: linear
  - mixer: vdn
  - learner: qtran
  - _self_
name: qtran
