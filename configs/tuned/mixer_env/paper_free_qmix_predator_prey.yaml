# @package _global_
defaults: [paper_qmix_predator_prey]
