"""Benchmarks: `python -m benchmarks` times every tool; each other module is one comparison."""
