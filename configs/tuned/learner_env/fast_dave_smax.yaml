# @package _global_
# With continuous states nearly every joint action is novel, so the search for one only costs time.
algo:
  novelty: {start: 0}
