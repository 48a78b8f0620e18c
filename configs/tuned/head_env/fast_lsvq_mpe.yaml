# @package _global_
# Free codes grow long here, and with them each step of the heads that they generate. Some seeds then collapse.
algo:
  head: {unit_codes: true}
