"""Horizontal sections of elements, as polygons in world coordinates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from nwd_gateway.model.geometry.meshes import read_meshes
from nwd_gateway.model.index.column import Positions
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.triangles import Floats
from nwd_host.contract.bulk_reads import NodeFlag
from nwd_host.contract.visibility import RgbColor

_PRECISION_M = 1e-4
_OPEN_SURFACE_THICKNESS_M = 0.02
_MIN_ROTATION_DEG = 0.5


class Outline(NamedTuple):
    """The section of the geometry node at `position`, which belongs to the element at `element`."""

    position: int
    element: int
    area: shapely.Geometry
    color: RgbColor


def read_outlines(model: Model, elements: Positions, elevation: float | None) -> list[Outline]:
    """Return the sections of `elements` at `elevation` in metres. If that is None, each is cut at half its height."""
    index = model.get_index()
    nodes = index.tree.expand_subtrees(elements)
    nodes = nodes[index.tree.has_flag(NodeFlag.GEOMETRY, nodes)]
    nodes = nodes[index.tree.to_mask(elements)[index.elements.get_owners_or_self(nodes)]]
    owners, outlines = index.elements.get_owners_or_self(nodes).tolist(), []
    for node, owner, mesh in zip(nodes.tolist(), owners, read_meshes(model, Items(index, nodes)), strict=True):
        if len(heights := mesh.corners[:, :, 2]):
            area = compute_section(
                mesh.corners, (heights.min() + heights.max()) / 2 if elevation is None else elevation
            )
            if not area.is_empty:
                outlines.append(Outline(node, owner, area, tuple(mesh.colors[0, :3].tolist())))
    return outlines


def compute_section(corners: Floats, elevation: float) -> shapely.Geometry:
    """Return the area in which the horizontal plane at `elevation` cuts the triangles `corners`, all in metres."""
    is_above = corners[:, :, 2] > elevation
    is_crossing = is_above != np.roll(is_above, -1, axis=1)
    starts, ends = corners[is_crossing], np.roll(corners, -1, axis=1)[is_crossing]
    fractions = (elevation - starts[:, 2:]) / (ends - starts)[:, 2:]
    segments = (starts + fractions * (ends - starts))[:, :2].reshape(-1, 2, 2)
    if not len(segments):
        return shapely.Polygon()
    lines = shapely.union_all(shapely.linestrings(segments), grid_size=_PRECISION_M)
    area = shapely.build_area(lines)
    return lines.buffer(_OPEN_SURFACE_THICKNESS_M / 2, quad_segs=1) if area.is_empty else shapely.make_valid(area)


def find_dominant_angle(outlines: Sequence[Outline]) -> float:
    """Return the angle of most of the edge length of `outlines` to the world's axes, in radians within ±45°."""
    rings = shapely.get_rings(shapely.get_parts([outline.area for outline in outlines] or shapely.Polygon()))
    points, ring_indexes = shapely.get_coordinates(rings, return_index=True)
    edges = np.diff(points @ (1, 1j))[np.diff(ring_indexes) == 0]
    if not len(edges):
        return 0.0
    # Times four, so that perpendicular and opposite edges have one direction.
    directions, lengths = np.exp(4j * np.angle(edges)), np.abs(edges)
    bins = np.round(np.degrees(np.angle(edges))).astype(int) % 90
    is_dominant = bins == np.bincount(bins, lengths).argmax()
    angle = float(np.angle((directions * lengths)[is_dominant].sum())) / 4
    is_significant = abs(np.degrees(angle)) > _MIN_ROTATION_DEG and lengths[is_dominant].sum() > lengths.sum() / 4
    return angle if is_significant else 0.0
