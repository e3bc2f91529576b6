"""Checking IFC data against buildingSMART IDS specifications."""
