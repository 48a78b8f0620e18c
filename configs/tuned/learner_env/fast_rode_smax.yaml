# @package _global_
# A choice of role is learnt from only if the next is in the same window.
rollout: {window: 20}
# Targets use actions outside the role, which are seldom tried. With faster copies their values run away.
update: {target_every: 50}
