# @package _global_
# A slow actor lets the critic learn the table first.
algo: {layer_norm: false, critic_width: 32, actor_lr_ratio: 0.1}
epsilon: {end: 0.05}
