# @package _global_
defaults: [paper_maddpg]
