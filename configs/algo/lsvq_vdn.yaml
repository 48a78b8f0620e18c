defaults:
  - head: lsvq
  - mixer: vdn
  - learner: td
  - _self_
name: lsvq_vdn
