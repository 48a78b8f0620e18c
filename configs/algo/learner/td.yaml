# @package algo
learner: td
as_large_as: null
