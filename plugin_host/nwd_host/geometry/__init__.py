"""Computations on triangle meshes, in meters, shared by the IFC host and the gateway."""
