"""The construction schedule: TimeLiner in Navisworks, and a section of the project file on the IFC host."""
