defaults:
  - head: linear
  - mixer: qmix
  - learner: weighted
  - _self_
name: ow_qmix
weighting: optimistic
