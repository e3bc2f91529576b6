"""Geometric rules: free space, headroom, distance and slope."""
