"""Cameras, sections, saved viewpoints and images."""
