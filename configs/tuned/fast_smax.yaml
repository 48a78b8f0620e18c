# @package _global_
algo:
  unit_width: 16
  layer_norm: true
  reward_scale: 30
  # Long returns teach a team to fight at all. Later they hide any tactic that one slip would spoil.
  td_lambda: 0.7
  lambda_fade: {share: 0.3}
# Values travel only a few steps for each move of the target, and a battle is won at its end.
update: {optimiser: muon, target_every: 10}
epsilon: {steps: 10_000}
