"""The triangles of items in world coordinates, in slices of bounded size."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nwd_host.contract.meshes import MeshSlice
from nwd_host.ifc.appearance_overrides import Appearance, Override, index_overrides
from nwd_host.ifc.document import IfcDocument, Item
from nwd_host.ifc.geometry.meshes import get_meshes

TRIANGLES_PER_SLICE = 100_000


def read_mesh_slice(document: IfcDocument, items: Sequence[Item], start: int) -> MeshSlice:
    """Return at most `TRIANGLES_PER_SLICE` triangles of `items` in `document`, from index `start` in the first item."""
    meshes = {
        model: get_meshes(model, [item.position for item in items if item.model is model]).meshes
        for model in {item.model for item in items}
    }
    overrides = index_overrides(document.get_section(Appearance).painted)
    counts, corners, colors = [], [], []
    capacity, resume = TRIANGLES_PER_SLICE, 0
    for item in items:
        count = 0
        if mesh := meshes[item.model].get(item.position):
            face_range = slice(start, start + capacity)
            faces = mesh.shape.faces[face_range]
            count = len(faces)
            resume = face_range.stop if face_range.stop < len(mesh.shape.faces) else 0
            corners.append(mesh.compute_world_vertices().take(faces, axis=0).tobytes())
            override = overrides.get(document.get_ref(item)) if overrides else None
            colors.append(_apply_override(mesh.shape.colors[face_range], override).tobytes())
        counts.append(count)
        capacity, start = capacity - count, 0
        if not capacity:
            break
    return MeshSlice(counts=counts, resume=resume, corners=b"".join(corners), colours=b"".join(colors))


def _apply_override(colors: NDArray[np.uint8], override: Override | None) -> NDArray[np.uint8]:
    if override is None:
        return colors
    colors = colors.copy()
    if override.color:
        colors[:, :3] = override.color
    if override.transparency is not None:
        colors[:, 3] = round(255 * (1 - override.transparency))
    return colors
