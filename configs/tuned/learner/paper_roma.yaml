# @package _global_
rollout: {envs: 8}
# The authors count 200 episodes.
update: {target_every: 25}
