"""Triangle meshes of IFC elements. These modules import numpy, so handlers import them lazily."""
