# @package _global_
algo: {layer_norm: true, reward_scale: 30}
# Values travel only a few steps for each move of the target, and a battle is won at its end.
update: {optimiser: muon, target_every: 10}
epsilon: {steps: 30_000}
