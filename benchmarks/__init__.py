"""The commands behind every figure in docs/benchmarks.md. Run them from the checkout, on an idle machine."""
