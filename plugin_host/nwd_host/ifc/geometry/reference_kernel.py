"""Tessellation with IfcOpenShell's OpenCASCADE kernel: general and slow. Runs in the worker only."""

from typing import Any

import ifcopenshell
import ifcopenshell.geom
import numpy as np

from nwd_host.ifc.geometry.evaluator import NO_SURFACES_REASON, create_mesh
from nwd_host.ifc.geometry.mesh import MeshOutcome, Shape
from nwd_host.ifc.geometry.recipe import CHORD_TOLERANCE_M, Color, StepSolid, UnsupportedGeometryError
from nwd_host.ifc.geometry.representations import get_bodies
from nwd_host.ifc.geometry.triangles import Triangles
from nwd_host.ifc.geometry.worker_messages import StepText

_UNSTYLED_COLOR = (200, 200, 200, 255)


class ReferenceKernel:
    """An OpenCASCADE mesher over a private copy of the file, which it edits."""

    def __init__(self, source: StepText) -> None:
        self._file = ifcopenshell.file.from_string(source.text.decode(errors="replace"))
        self._meters_per_unit = source.meters_per_unit
        self._converters: dict[float, Any] = {}

    def tessellate_solid(self, solid: StepSolid) -> Triangles:
        """Return the mesh of `solid`, in its own coordinates and meters."""
        file, item = self._file, self._file.by_id(solid.entity_id)
        if solid.is_profile:
            position = file.createIfcAxis2Placement3D(file.createIfcCartesianPoint((0.0, 0.0, 0.0)))
            up = file.createIfcDirection((0.0, 0.0, 1.0))
            item = file.createIfcExtrudedAreaSolid(item, position, up, 1 / self._meters_per_unit)
        try:
            mesh = _read_triangles(self._get_converter(solid.scale).create_shape(item))
        except RuntimeError as error:
            raise UnsupportedGeometryError(str(error)) from None
        if not len(mesh.faces):
            raise UnsupportedGeometryError(f"{item.is_a()} #{solid.entity_id} has no faces")
        return mesh

    def mesh_product(self, product_id: int, default_color: Color | None = None) -> MeshOutcome:
        """Return the mesh of `product_id` with its openings and placement, or the reason why it has none.

        Faces without a style get `default_color`.
        """
        product = self._file.by_id(product_id)
        bodies = get_bodies(product)
        # Renga writes `*` for a missing name, and the kernel then rejects the product.
        product.Name = ""
        for relationship in getattr(product, "HasOpenings", ()):
            if not (opening := relationship.RelatedOpeningElement) or not get_bodies(opening):
                self._file.remove(relationship)
        try:
            element = self._get_converter(1.0).create_shape(product, bodies[0])
        except RuntimeError:
            return f"no kernel can mesh its shape ({bodies[0].RepresentationType})"
        geometry = element.geometry
        vertices, faces, _ = _read_triangles(geometry)
        if not len(faces):
            return NO_SURFACES_REASON
        # A face without a style has the index -1.
        palette = np.array([*map(_read_color, geometry.materials), default_color or _UNSTYLED_COLOR], np.uint8)
        shape = Shape(vertices, faces, palette[np.frombuffer(geometry.material_ids_buffer, np.int32)])
        return create_mesh(shape, np.array(element.transformation.matrix).reshape(4, 4).T)

    def _get_converter(self, scale: float) -> Any:
        if scale not in self._converters:
            settings = ifcopenshell.geom.settings()
            settings.set("no-normals", True)
            settings.set("apply-default-materials", False)
            settings.set("mesher-linear-deflection", CHORD_TOLERANCE_M / scale)
            self._converters[scale] = ifcopenshell.geom.kernel(settings, self._file, "opencascade")
        return self._converters[scale]


def _read_triangles(geometry: Any) -> Triangles:
    vertices = np.frombuffer(geometry.verts_buffer).reshape(-1, 3)
    return Triangles(vertices, np.frombuffer(geometry.faces_buffer, np.int32).reshape(-1, 3))


def _read_color(style: Any) -> list[int]:
    opacity = 1 - style.transparency if style.has_transparency() else 1.0
    return [round(255 * max(0.0, min(1.0, channel))) for channel in (*style.get_color().components, opacity)]
