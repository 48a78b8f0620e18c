# @package _global_
algo: {layer_norm: false, reward_scale: 30, joint_width: 32, bound_weight: 10}
