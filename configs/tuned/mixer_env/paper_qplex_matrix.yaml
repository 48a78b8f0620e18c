# @package _global_
algo:
  mixer: {heads: 10, layers: 3}
