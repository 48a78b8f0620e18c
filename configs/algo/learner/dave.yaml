# @package algo
learner: dave
# The slides give none of these numbers; docs/dave.md has our reasons.
samples: 100
novelty: {start: 0.5, steps: 500_000, width: 128, code_width: 64}
