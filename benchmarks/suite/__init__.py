"""The papers' claims, checked: which runs, their results by seed, and docs/results.md."""
