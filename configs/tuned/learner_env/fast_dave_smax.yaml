# @package _global_
# In a battle nearly every joint action is novel, so the search for one only costs time.
algo:
  novelty: {start: 0}
