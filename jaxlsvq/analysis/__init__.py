"""From run folders to figures and tables."""
