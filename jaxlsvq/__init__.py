"""A fast JAX trainer for cooperative multi-agent RL."""

import time

STARTED = time.monotonic()
"""Taken before any heavy import, so that `wall_s` counts start-up."""
