"""The BIM Collaboration Format: reading 1.0 to 3.0, writing 2.1 and 3.0."""
