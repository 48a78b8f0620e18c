# @package _global_
algo:
  mixer: {layers: 3, width: 16}
