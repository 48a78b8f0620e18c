defaults:
  - head: linear
  - mixer: vdn
  - _self_
name: vdn
learner: td
