"""The triangles and solid bodies of items."""
