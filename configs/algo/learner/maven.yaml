# @package algo
learner: maven
information_weight: 0.01
entropy_weight: 0.1
discriminator_width: 32
policy_width: 128
test_latent: uniform
