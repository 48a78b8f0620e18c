# @package _global_
algo:
  head: {pretrain_steps: 2000}
