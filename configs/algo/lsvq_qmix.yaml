defaults:
  - head: lsvq
  - mixer: qmix
  - _self_
name: lsvq_qmix
learner: td
