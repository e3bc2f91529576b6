"""The rigid transform between two files that state their positions on one map."""

import math
from typing import Protocol

import numpy as np

from nwd_host.geometry.arrays import Floats


class MapConversion(Protocol):
    """The map coordinates of a file's origin in meters, its counterclockwise rotation in degrees and the grid scale."""

    @property
    def easting(self) -> float: ...
    @property
    def northing(self) -> float: ...
    @property
    def height(self) -> float: ...
    @property
    def rotation(self) -> float: ...
    @property
    def scale(self) -> float: ...


def compute_relative_transform(system: MapConversion, anchor: MapConversion) -> Floats:
    """Return the 4x4 matrix, in meters, from the coordinates of the file with `system` to those with `anchor`."""
    matrix = build_z_rotation(system.rotation - anchor.rotation)
    offset = [(system.easting - anchor.easting) / anchor.scale, (system.northing - anchor.northing) / anchor.scale]
    matrix[:2, 3] = build_z_rotation(-anchor.rotation)[:2, :2] @ offset
    matrix[2, 3] = system.height - anchor.height
    return matrix


def build_z_rotation(degrees: float) -> Floats:
    """Return the 4x4 matrix of a counterclockwise rotation by `degrees` about z."""
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    matrix = np.eye(4)
    matrix[:2, :2] = [[cosine, -sine], [sine, cosine]]
    return matrix
