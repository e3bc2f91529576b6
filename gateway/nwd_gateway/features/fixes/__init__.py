"""Moves that clear clashes, tested against the whole federation."""
