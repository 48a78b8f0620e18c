# @package algo
learner: ldsa
subtasks: 4
code_width: 64
spread_weight: 1e-3
smoothness_weight: 1e-3
