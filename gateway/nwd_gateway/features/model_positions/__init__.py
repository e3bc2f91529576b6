"""Detection of models that have moved as a whole between two loads."""
