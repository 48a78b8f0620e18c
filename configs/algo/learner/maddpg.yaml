# @package algo
learner: maddpg
critic_width: 64
actor_lr_ratio: 1
action_noise: 0.1
action_penalty: 1e-3
