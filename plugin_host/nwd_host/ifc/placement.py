"""The world placement of IFC products."""

import ifcopenshell
import ifcopenshell.util.placement
import numpy as np
from numpy.typing import NDArray

from nwd_host.contract.bulk_reads import Placement
from nwd_host.ifc.tree import Entity

Matrix = NDArray[np.float64]
"""A 4x4 rigid transform, in metres."""


def get_world_placement(entity: Entity, meters_per_unit: float, to_world: Matrix | None = None) -> Placement | None:
    """Return the placement of `entity` in metres, transformed by `to_world`; None without an IfcLocalPlacement.

    `meters_per_unit` is the size of the file's length unit.
    """
    placement = getattr(entity, "ObjectPlacement", None)
    if placement is None or not placement.is_a("IfcLocalPlacement"):
        return None
    matrix = ifcopenshell.util.placement.get_local_placement(placement)
    matrix[:3, 3] *= meters_per_unit
    x_axis, _, z_axis, origin = (matrix if to_world is None else to_world @ matrix)[:3].T.tolist()
    return Placement(origin=origin, x_axis=x_axis, z_axis=z_axis)


def read_storey_elevations(file: ifcopenshell.file, meters_per_unit: float) -> dict[int, float]:
    """Return the storey elevations of `file` by STEP id, in its own coordinates, scaled by `meters_per_unit`."""
    storeys = file.by_type("IfcBuildingStorey")
    elevations = {
        storey.id(): placement.origin[2] if (placement := get_world_placement(storey, meters_per_unit)) else 0.0
        for storey in storeys
    }
    if any(elevations.values()) and (len(elevations) == 1 or len(set(elevations.values())) > 1):
        return elevations
    # Some exporters place every storey at the building's origin and state only `Elevation`.
    return {storey.id(): elevations[storey.id()] + (storey.Elevation or 0) * meters_per_unit for storey in storeys}
