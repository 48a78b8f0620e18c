# @package algo
learner: weighted
alpha: 0.1
critic_width: 256
