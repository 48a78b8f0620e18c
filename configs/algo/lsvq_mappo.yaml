defaults:
  - head: lsvq
  - mixer: none
  - learner: mappo
  - _self_
name: lsvq_mappo
