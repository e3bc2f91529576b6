"""Clash tests on the IFC host."""
