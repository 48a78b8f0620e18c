defaults:
  - head: latent
  - mixer: qmix
  - learner: maven
  - _self_
name: maven
