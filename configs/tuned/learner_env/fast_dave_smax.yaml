# @package _global_
# In a battle or a body nearly every joint action is novel, so the search for one only costs time.
algo:
  novelty: {start: 0}
