"""Saved items by path or id: what sets, viewpoints and clash tests have in common."""
