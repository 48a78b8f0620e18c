# @package algo
learner: td
