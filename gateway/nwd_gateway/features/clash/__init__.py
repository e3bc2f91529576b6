"""Clash tests and their results: running, grouping, reviewing and comparing them."""
