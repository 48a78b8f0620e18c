name: lsvq
codes: 8
code_width: 32
beta: 0.4
# The paper leaves the rest open; docs/algorithms.md gives our reasons.
width: 64
stride: 1
copy_to_target: true
unit_codes: false
restart_below: 0
pretrain_steps: 0
