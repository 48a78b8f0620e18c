# @package algo
learner: rode
clusters: 5
interval: 5
embedding_steps: 50_000
embedding_width: 20
