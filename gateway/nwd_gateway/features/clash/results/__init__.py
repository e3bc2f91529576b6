"""Clash results as records, with their elements and locations."""
