defaults:
  - head: linear
  - mixer: qmix
  - _self_
name: qmix
learner: td
