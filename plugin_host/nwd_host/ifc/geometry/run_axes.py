"""The directions of ducts, pipes and trays, from their ports and extrusions in an IFC file."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import combinations

import numpy as np

from nwd_host.contract.meshes import RunAxis
from nwd_host.geometry.arrays import Floats
from nwd_host.ifc.document import Item
from nwd_host.ifc.geometry.planner import Planner
from nwd_host.ifc.geometry.recipe import Boolean, Recipe, StepSolid, UnsupportedGeometryError
from nwd_host.ifc.geometry.transforms import PlacementResolver
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.source_file import SCHEMA_ERRORS
from nwd_host.ifc.tree import Entity

_MIN_PORT_DISTANCE_M = 1e-4


def find_run_axes(items: Sequence[Item]) -> list[RunAxis | None]:
    """Return the axis through the end ports of each of `items`, or else that of its extrusion, or else None."""
    finders = {model: _RunAxisFinder(model) for model in {item.model for item in items}}
    return [finders[item.model].find_axis(item.entity) for item in items]


class _RunAxisFinder:
    def __init__(self, model: IfcModel) -> None:
        self._rotation = np.eye(3) if model.to_world is None else model.to_world[:3, :3]
        self._model = model
        self._placements = PlacementResolver(model.units.meters_per_unit)

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self._model.file, self._model.units.meters_per_unit)

    def find_axis(self, product: Entity) -> RunAxis | None:
        direction = self._find_port_direction(product)
        is_from_ports = direction is not None
        if direction is None and (recipe := self._planner.plan_product(product)):
            direction = _find_extrusion_direction(recipe)
        if direction is None:
            return None
        x, y, z = (self._rotation @ direction).tolist()
        return RunAxis(direction=(x, y, z), is_from_ports=is_from_ports)

    def _find_port_direction(self, product: Entity) -> Floats | None:
        """Return the longest vector between two ports that face along it. The port of a tap faces across the run."""
        spans = []
        with suppress(UnsupportedGeometryError, ArithmeticError, *SCHEMA_ERRORS):
            frames = [self._placements.resolve(port.ObjectPlacement) for port in _list_ports(product)]
            for pair in combinations(frames, 2):
                span = pair[1][:3, 3] - pair[0][:3, 3]
                distance = np.linalg.norm(span)
                faces_along = all(abs(frame[:3, 2] @ span) > 0.999 * distance for frame in pair)
                if distance > _MIN_PORT_DISTANCE_M and (faces_along or len(frames) == 2):
                    spans.append(span)
        return max(spans, key=lambda span: float(span @ span), default=None)


def _list_ports(product: Entity) -> list[Entity]:
    """Return the placed ports of `product`. Inverse attributes avoid a scan of the whole file for each request."""
    # IFC2X3 lists IfcRelNests under IsDecomposedBy.
    relationships = (*getattr(product, "IsNestedBy", ()), *product.IsDecomposedBy)
    members = [member for nesting in relationships if nesting.is_a("IfcRelNests") for member in nesting[5] or ()]
    members += [connection[4] for connection in getattr(product, "HasPorts", ())]
    return [member for member in members if member is not None and member.is_a("IfcPort") and member.ObjectPlacement]


def _find_extrusion_direction(recipe: Recipe) -> Floats | None:
    parts, matrix = recipe.parts, recipe.matrix
    while parts:
        source, matrix = parts[0].source, matrix @ parts[0].matrix
        if not isinstance(source, Boolean):
            return None if isinstance(source, StepSolid) and not source.is_profile else matrix[:3, 2]
        parts = source.base
    return None
