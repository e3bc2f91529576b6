"""Readers that convert planning programs' exports to tables."""
