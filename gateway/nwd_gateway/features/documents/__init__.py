"""Saving, closing and changing the files of a document, and undo."""
