"""Rendering without a GPU or a display, by casting rays with Embree. Handlers import this package lazily."""
