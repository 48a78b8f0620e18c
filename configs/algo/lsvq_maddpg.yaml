defaults:
  - head: lsvq
  - mixer: none
  - learner: maddpg
  - _self_
name: lsvq_maddpg
