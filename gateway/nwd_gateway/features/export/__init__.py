"""Exports of item tables and of meshes."""
