defaults:
  - head: linear
  - mixer: none
  - learner: maddpg
  - _self_
name: maddpg
