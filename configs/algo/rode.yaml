defaults:
  - head: roles
  - mixer: qmix
  - learner: rode
  - _self_
name: rode
