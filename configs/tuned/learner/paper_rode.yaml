# @package _global_
epsilon: {steps: 70_000}
