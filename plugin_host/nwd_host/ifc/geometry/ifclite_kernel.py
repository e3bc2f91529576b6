"""Tessellation of single solids with ifclite. Runs in the worker only.

ifclite meshes products, in single precision, welded and in one color. So each solid is given a product of its own at
the origin, appended to the STEP text.
"""

import math
import os
from collections.abc import Iterator, Sequence

import ifclite_geom
import numpy as np

from nwd_host.geometry.arrays import compute_lengths, dot
from nwd_host.ifc.geometry.recipe import CHORD_TOLERANCE_M, StepSolid
from nwd_host.ifc.geometry.triangles import Triangles
from nwd_host.ifc.geometry.worker_messages import StepText

# Otherwise ifclite rounds to single precision relative to the file's other products, however far away they are.
os.environ["IFC_LITE_LOCAL_FRAME"] = "1"
# Otherwise it drops sliver triangles, which opens closed meshes.
os.environ["IFC_LITE_DISABLE_DEGENERATE_BACKSTOP"] = "1"

QUALITIES = ("medium", "high", "highest")
_MAX_COORDINATE_M = 1000.0
"""Single precision rounds by up to 0.03 mm below this."""
_MAX_CREASE_M = 0.003
_MAX_SMOOTH_ANGLE = 0.42
"""Faces that meet at a larger angle, in radians, meet at an edge of the solid."""


def tessellate_solids(source: StepText, solids: Sequence[StepSolid]) -> Iterator[dict[StepSolid, Triangles]]:
    """Yield the meshes of those `solids` that ifclite tessellates accurately, in their own coordinates and meters.

    There is one pass for each of `QUALITIES`, which takes the solids that the previous one left too coarse.
    """
    chord_errors = {solid: math.inf for solid in solids if solid.kind != "other"}
    for quality in QUALITIES:
        meshes = {}
        previous_errors, chord_errors = chord_errors, {}
        for solid, mesh in (_run_ifclite(source, list(previous_errors), quality) if previous_errors else {}).items():
            if not np.abs(mesh.vertices).max() * solid.scale < _MAX_COORDINATE_M:
                continue
            error = 0 if solid.kind == "faceted" else estimate_chord_error(mesh) * solid.scale
            # Refinement quarters a chord error. A small one that stays is a shallow crease of a free-form surface.
            is_crease = not solid.is_profile and previous_errors[solid] / 2 < error < _MAX_CREASE_M
            if error <= CHORD_TOLERANCE_M or is_crease:
                meshes[solid] = mesh
            else:
                chord_errors[solid] = error
        yield meshes


def _run_ifclite(source: StepText, solids: Sequence[StepSolid], quality: str) -> dict[StepSolid, Triangles]:
    lines: list[str] = []

    def add_entity(text: str) -> int:
        entity_id = source.max_entity_id + 1 + len(lines)
        lines.append(f"#{entity_id}={text};\n")
        return entity_id

    axes = add_entity(f"IFCAXIS2PLACEMENT3D(#{add_entity('IFCCARTESIANPOINT((0.,0.,0.))')},$,$)")
    placement, up = add_entity(f"IFCLOCALPLACEMENT($,#{axes})"), add_entity("IFCDIRECTION((0.,0.,1.))")

    def add_product(entity_id: int, is_profile: bool) -> int:
        if is_profile:
            entity_id = add_entity(f"IFCEXTRUDEDAREASOLID(#{entity_id},#{axes},#{up},{1 / source.meters_per_unit:f})")
        body = add_entity(f"IFCSHAPEREPRESENTATION($,'Body','SolidModel',(#{entity_id}))")
        shape = add_entity(f"IFCPRODUCTDEFINITIONSHAPE($,$,(#{body}))")
        return add_entity(f"IFCBUILDINGELEMENTPROXY('{shape:022}',$,$,$,$,#{placement},#{shape},$,$)")

    # A prism 1 m high shows whether ifclite reads the length unit as the host does.
    probe_id = add_product(add_entity(f"IFCCIRCLEPROFILEDEF(.AREA.,$,$,{1 / source.meters_per_unit:f})"), True)
    products = {add_product(solid.entity_id, solid.is_profile): solid for solid in solids}
    data_end = source.text.rfind(b"ENDSEC")
    text = b"".join((memoryview(source.text)[:data_end], "".join(lines).encode(), source.text[data_end:]))
    elements = ifclite_geom.geometry_data_buffers(text, quality, {probe_id, *products})["elements"]
    if probe_id not in elements or abs(np.frombuffer(elements.pop(probe_id)["vertices"])[2::3].max() - 1) > 1e-5:
        return {}
    return {
        products[product_id]: Triangles(
            np.frombuffer(element["vertices"]).reshape(-1, 3), np.frombuffer(element["faces"], np.int32).reshape(-1, 3)
        )
        for product_id, element in elements.items()
        if element["faces"]
    }


def estimate_chord_error(mesh: Triangles) -> float:
    """Return the largest distance, in meters, between `mesh` and a smooth surface through its vertices."""
    area_vectors = mesh.compute_area_vectors()
    doubled_areas = compute_lengths(area_vectors) + 1e-30
    starts, ends = mesh.faces.ravel().astype(np.int64), mesh.faces.take((1, 2, 0), axis=1).ravel()
    edge_keys = np.minimum(starts, ends) * len(mesh.vertices) + np.maximum(starts, ends)
    order = edge_keys.argsort()
    sorted_keys = edge_keys[order]
    shared = np.flatnonzero(sorted_keys[1:] == sorted_keys[:-1])
    edges = order[shared]
    left, right = edges // 3, order[shared + 1] // 3
    left_areas, right_areas = doubled_areas[left], doubled_areas[right]
    cosines = dot(area_vectors.take(left, axis=0), area_vectors.take(right, axis=0))
    cosines /= left_areas * right_areas
    angles = np.arccos(abs(cosines).clip(max=1))
    edge_vectors = mesh.vertices.take(starts[edges], axis=0) - mesh.vertices.take(ends[edges], axis=0)
    chord_lengths = np.minimum(left_areas, right_areas) / (compute_lengths(edge_vectors) + 1e-30)
    return float((chord_lengths * angles)[angles < _MAX_SMOOTH_ANGLE].max(initial=0) / 8)
