"""Checks of a federation and of IDS requirements."""
