"""The open document: its index, items, geometry, filters and saved items."""
