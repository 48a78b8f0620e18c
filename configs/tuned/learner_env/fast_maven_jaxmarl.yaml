# @package _global_
defaults: [fast_maven_mpe]
