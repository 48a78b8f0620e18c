# @package _global_
update: {per_rollout: 16}
