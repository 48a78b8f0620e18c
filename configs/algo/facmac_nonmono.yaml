defaults:
  - head: linear
  - mixer: free_qmix
  - learner: facmac
  - _self_
name: facmac_nonmono
