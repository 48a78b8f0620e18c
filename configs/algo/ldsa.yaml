defaults:
  - head: roles
  - mixer: qmix
  - learner: ldsa
  - _self_
name: ldsa
