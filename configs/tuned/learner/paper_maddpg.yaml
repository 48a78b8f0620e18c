# @package _global_
# FACMAC's settings for discrete actions.
algo: {td_lambda: 0.8, actor_lr_ratio: 5, action_penalty: 0}
update: {optimiser: adam, damping: 1e-8}
epsilon: {start: 0.5}
