"""Editing the entities of an IFC file."""
