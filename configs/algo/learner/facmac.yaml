# @package algo
defaults: [maddpg, _self_]
learner: facmac
