# @package _global_
# With free codes, learning is unsteady here and some seeds collapse.
algo:
  head: {unit_codes: true}
