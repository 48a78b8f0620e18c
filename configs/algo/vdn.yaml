defaults:
  - head: linear
  - mixer: vdn
  - learner: td
  - _self_
name: vdn
