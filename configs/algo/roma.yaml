defaults:
  - head: roles
  - mixer: qmix
  - learner: roma
  - _self_
name: roma
