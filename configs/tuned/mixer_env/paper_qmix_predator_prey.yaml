# @package _global_
algo:
  mixer: {embed: 64, width: null}
