defaults:
  - head: linear
  - mixer: qmix
  - learner: facmac
  - _self_
name: facmac
