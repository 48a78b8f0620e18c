# @package algo
learner: qtran
joint_width: 64
optimal_weight: 1
bound_weight: 0.1
