defaults:
  - head: linear
  - mixer: free_qmix
  - learner: dave
  - _self_
name: dave
