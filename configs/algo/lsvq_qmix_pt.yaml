defaults:
  - head: lsvq
  - mixer: qmix
  - learner: td
  - _self_
name: lsvq_qmix_pt
head: {pretrain_steps: 50_000, copy_to_target: false}
