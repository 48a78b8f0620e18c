# @package _global_
# A choice of role is learnt from only if the next is in the same window.
rollout: {window: 20}
