"""Import and export of search sets, viewpoints and clash tests as Navisworks XML."""
