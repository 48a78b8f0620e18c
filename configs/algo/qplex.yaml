defaults:
  - head: linear
  - mixer: qplex
  - learner: td
  - _self_
name: qplex
