# @package _global_
algo:
  mixer: {embed: 16, width: 16}
