# @package _global_
algo:
  mixer: {embed: 128, width: 16}
