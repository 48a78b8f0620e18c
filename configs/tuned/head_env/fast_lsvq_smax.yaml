# @package _global_
# Here learning costs more than playing. These spare most of the encoder's passes.
algo:
  head: {stride: 4, copy_to_target: false}
