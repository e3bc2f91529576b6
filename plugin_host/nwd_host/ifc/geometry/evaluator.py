"""Evaluation of recipes to meshes. Runs in the worker only."""

from collections.abc import Callable

import numpy as np

from nwd_host.geometry.arrays import Floats
from nwd_host.ifc.geometry.booleans import bound_half_space, intersect_solids, subtract_solids
from nwd_host.ifc.geometry.mesh import Mesh, MeshOutcome, Shape
from nwd_host.ifc.geometry.recipe import Boolean, Color, HalfSpace, Parts, Prism, Recipe, StepSolid
from nwd_host.ifc.geometry.triangles import Triangles, extrude_prism

NO_SURFACES_REASON = "its shape has no surfaces, or its openings leave nothing of it"


def create_mesh(shape: Shape, matrix: Floats) -> MeshOutcome:
    """Return `shape` transformed by the 4x4 `matrix`, or the reason why it is unusable."""
    mesh = Mesh.from_shape(shape, matrix)
    return mesh if np.isfinite(mesh.box).all() else "its coordinates are not numbers"


class Evaluator:
    """Evaluates each node once, and keeps one copy of each shape. The recipes must outlive it."""

    def __init__(self, tessellate: Callable[[StepSolid], Triangles]) -> None:
        self._tessellate = tessellate
        self._solids: dict[object, list[Triangles]] = {}
        self._prisms_by_outlines: dict[tuple[bytes, ...], list[Triangles]] = {}
        self._shapes_by_recipe: dict[tuple[int, Color], Shape | None] = {}
        self._shapes_by_content: dict[tuple[bytes, ...], Shape] = {}

    def evaluate_recipe(self, recipe: Recipe) -> MeshOutcome:
        """Return the mesh of `recipe`, or the reason why it has none.

        Raises:
            UnsupportedGeometryError: a solid cannot be tessellated, or a boolean operand is not a closed manifold.
        """
        key = (id(recipe.parts), recipe.color)
        if key not in self._shapes_by_recipe:
            self._shapes_by_recipe[key] = self._build_shape(self._evaluate_parts(recipe.parts), recipe.color)
        shape = self._shapes_by_recipe[key]
        return NO_SURFACES_REASON if shape is None else create_mesh(shape, recipe.matrix)

    def _build_shape(self, solids: list[Triangles], default_color: Color) -> Shape | None:
        """Concatenate `solids` without welding them, so that each stays a closed component of the shape."""
        if not solids:
            return None
        faces, vertex_count = [], 0
        for solid in solids:
            faces.append(solid.faces + vertex_count)
            vertex_count += len(solid.vertices)
        palette = np.array([solid.color or default_color for solid in solids], np.uint8)
        colors = palette.repeat([len(solid.faces) for solid in solids], axis=0)
        shape = Shape(np.concatenate([solid.vertices for solid in solids]), np.concatenate(faces), colors)
        return self._shapes_by_content.setdefault(tuple(array.tobytes() for array in shape), shape)

    def _evaluate_parts(self, parts: Parts) -> list[Triangles]:
        solids = []
        for source, matrix, color in parts:
            if source not in self._solids:
                if isinstance(source, Prism):
                    self._solids[source] = self._evaluate_prism(source)
                elif isinstance(source, StepSolid):
                    self._solids[source] = [self._tessellate(source)]
                else:
                    self._solids[source] = self._evaluate_boolean(source)
            solids += [solid.transform(matrix, color) for solid in self._solids[source]]
        return solids

    def _evaluate_prism(self, prism: Prism) -> list[Triangles]:
        """Extrude `prism`. Exporters repeat a profile for each element, so equal outlines are triangulated once."""
        key = tuple(outline.tobytes() for outline in (prism.outer, *prism.holes))
        if key not in self._prisms_by_outlines:
            self._prisms_by_outlines[key] = extrude_prism(prism)
        return self._prisms_by_outlines[key]

    def _evaluate_boolean(self, boolean: Boolean) -> list[Triangles]:
        solids = self._evaluate_parts(boolean.base)
        cutters: list[Triangles] = []

        def apply_cutters() -> list[Triangles]:
            return [remainder for solid in solids for remainder in subtract_solids(solid, cutters)]

        # Consecutive differences are one operation.
        for operator, operand in boolean.operations:
            if isinstance(operand, HalfSpace):
                operands = (
                    bound_half_space(operand, np.concatenate([solid.vertices for solid in solids])) if solids else []
                )
            else:
                operands = self._evaluate_parts(operand)
            if operator == "DIFFERENCE":
                cutters += operands
                continue
            solids, cutters = apply_cutters(), []
            if operator == "UNION":
                # Like the items of a representation, the operands may overlap.
                solids += operands
            else:
                solids = [common for solid in solids for other in operands for common in intersect_solids(solid, other)]
        return apply_cutters()
