"""The encoding of values in Navisworks' XML files."""
