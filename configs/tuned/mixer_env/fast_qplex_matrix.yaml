# @package _global_
lr: 1e-3
algo:
  mixer: {layers: 3, width: 16}
