"""The pure parts of training: replay, rollout, update, iteration and evaluation."""
