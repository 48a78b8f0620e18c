defaults:
  - head: linear
  - mixer: free_qmix
  - learner: td
  - _self_
name: igm_free_qmix
