"""Edits of item properties and of raw IFC entities."""
