"""A fast JAX trainer for cooperative multi-agent RL."""
