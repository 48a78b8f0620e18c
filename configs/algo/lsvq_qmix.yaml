defaults:
  - head: lsvq
  - mixer: qmix
  - learner: td
  - _self_
name: lsvq_qmix
