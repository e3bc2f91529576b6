"""Checks of a model against a buildingSMART IDS file."""
