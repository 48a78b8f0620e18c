defaults:
  - head: linear
  - mixer: qmix
  - learner: td
  - _self_
name: qmix
