"""The benchmark measures the product and its baselines in one run. docs/performance.md has the figures."""
