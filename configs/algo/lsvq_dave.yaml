defaults:
  - head: lsvq
  - mixer: free_qmix
  - learner: dave
  - _self_
name: lsvq_dave
