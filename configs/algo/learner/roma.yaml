# @package algo
learner: roma
role_size: 3
block_width: 16
entropy_weight: 1e-4
divergence_weight: 1e-4
diversity_weight: 1e-3
