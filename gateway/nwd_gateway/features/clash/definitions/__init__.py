"""Clash test definitions: their sides, tolerances and ignore rules."""
