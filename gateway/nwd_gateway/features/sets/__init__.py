"""Selection sets and search sets, and the translation between filters and Navisworks' own searches."""
