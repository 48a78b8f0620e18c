# @package _global_
algo: {layer_norm: false, joint_width: 32, bound_weight: 1}
