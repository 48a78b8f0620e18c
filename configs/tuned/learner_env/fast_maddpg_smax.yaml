# @package _global_
algo: {action_penalty: 0.03}
