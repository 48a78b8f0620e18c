"""A recurrent torso and the heads that turn its state into action values."""
