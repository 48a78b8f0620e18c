# @package algo
learner: mappo
critic: agent
ratio_clip: 0.2
value_clip: 0.2
entropy_weight: 0.01
head_gain: 0.01
orthogonal: false
chunk: null
