"""Clash snapshots, and comparisons between runs."""
