"""Fault injection and load tests: `python -m tests.soak.faults` and `python -m tests.soak.load`."""
