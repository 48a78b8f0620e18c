defaults:
  - head: lsvq
  - mixer: vdn
  - _self_
name: lsvq_vdn
learner: td
