"""Grouping and prioritization of clash results."""
