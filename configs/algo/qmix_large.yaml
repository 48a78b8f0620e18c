defaults:
  - head: linear
  - mixer: qmix
  - learner: td
  - head@as_large_as: lsvq
  - _self_
name: qmix_large
