# @package _global_
# Table 2 of the LSVQ paper, and the FACMAC code where it is silent.
lr: 0.01
algo: {gamma: 0.85, td_lambda: 0, actor_lr_ratio: 1, action_penalty: 1e-3}
update: {damping: 0.01, clip: 0.5, target_every: 1, target_rate: 0.001}
epsilon: {start: 0, end: 0}
