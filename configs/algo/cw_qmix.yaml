defaults:
  - head: linear
  - mixer: qmix
  - learner: weighted
  - _self_
name: cw_qmix
weighting: central
