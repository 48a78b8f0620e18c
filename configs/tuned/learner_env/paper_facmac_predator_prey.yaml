# @package _global_
defaults: [paper_maddpg_predator_prey]
