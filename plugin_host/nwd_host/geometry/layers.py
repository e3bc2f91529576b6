"""Repair of closed layers that are welded face to face, some of them inside out."""

import numpy as np
from manifold3d import Manifold, Mesh64

from nwd_host.geometry.arrays import CONTACT_M, Floats, Indices, compute_area_vectors, compute_lengths

_PROBE_WEIGHTS = np.array([0.27, 0.32, 0.41])
"""Barycentric coordinates that avoid the symmetry lines of a triangle."""


def compute_layer_signs(vertices: Floats, faces: Indices, patches: Indices) -> Indices:
    """Return a sign for each of the watertight `faces` that makes negative winding numbers positive, if both occur.

    1 keeps a face, -1 reverses it, and 0 drops one between regions of opposite sign.
    `patches` labels the faces that two-sided edges connect.
    """
    patches = np.unique(patches, return_inverse=True)[1]
    corners = vertices.take(faces, axis=0)
    area_vectors = compute_area_vectors(corners)
    areas = compute_lengths(area_vectors) + 1e-300
    largest = np.lexsort([areas, patches])[np.bincount(patches).cumsum() - 1]
    centers, offsets = _PROBE_WEIGHTS @ corners[largest], CONTACT_M * area_vectors[largest] / areas[largest, None]
    used, compact_faces = np.unique(faces, return_inverse=True)
    manifold = Manifold(Mesh64(vertices[used], compact_faces.astype(np.uint64, order="C")))
    probes = np.concatenate([centers + offsets, centers - offsets])
    winding_numbers = np.reshape(manifold.winding_number(probes), (2, -1))
    is_positive, is_negative = (winding_numbers > 0).any(axis=0), (winding_numbers < 0).any(axis=0)
    signs: Indices = np.where(is_negative & is_positive.any(), is_positive - 1, 1)[patches]
    return signs
