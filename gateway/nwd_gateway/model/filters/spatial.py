"""Spatial filters: `within` a space, zone, item or box, and `near` items or a point."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.model.filters.arguments import Filter, Search
from nwd_gateway.model.filters.condition import Condition
from nwd_gateway.model.geometry.bodies import create_body_group
from nwd_gateway.model.geometry.meshes import (
    find_geometry_nodes,
    get_space_mask,
    read_meshes,
)
from nwd_gateway.model.index.boxes import Boxes
from nwd_gateway.model.index.column import Mask
from nwd_gateway.model.index.elements import NO_ELEMENT
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.triangles import Floats, concatenate_meshes
from nwd_gateway.model.index.values import round_conversion_error
from nwd_gateway.model.items.references import resolve_references
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import NodeFlag
from nwd_host.contract.keys import Key
from nwd_host.contract.units import parse_quantity
from nwd_host.geometry.arrays import NOISE_M
from nwd_host.geometry.body import Body
from nwd_host.geometry.box_tree import BoxTree, compute_box_distances, iterate_close_pairs
from nwd_host.geometry.proximity import BodyGroup, select_within_distance

_DEFAULT_RADIUS_M = 1.0
_CONTACT_TOLERANCE_M = 0.001


class Region(NamedTuple):
    boxes: Boxes
    items: Items | None
    """One for each box; None for a region given as coordinates."""
    is_member: Mask
    """The nodes that are part of `items`."""


def apply_spatial_filters(model: Model, items: Items, search: Search) -> tuple[Items, list[str]]:
    """Return the `items` that satisfy `search.within` and `search.near`, and a description of each test."""
    if search.radius is not None and not search.near:
        message = f"radius needs near. Received radius={search.radius:g} m without it."
        raise NwdError("INVALID_ARGUMENT", message, "Say what the items should be near.")
    if search.radius is not None and search.radius < 0:
        raise NwdError("INVALID_ARGUMENT", f"radius cannot be negative. Received {search.radius:g} m.")
    descriptions = []
    for references, is_near in ((search.within, False), (search.near, True)):
        if not references:
            continue
        region = resolve_region(model, references, 3 if is_near else 6)
        # Files and storeys would match any region, and a region is not inside or near itself.
        owners = items.index.elements.get_owners(items.positions)
        items = items.take((owners != NO_ELEMENT) & ~region.is_member[items.positions])
        if is_near:
            radius_m = _DEFAULT_RADIUS_M if search.radius is None else search.radius
            is_match, box_count = _select_items_near(model, items, region, radius_m)
            description = f"geometry within {round_conversion_error(radius_m)} m"
        else:
            boxes = items.index.boxes.read_boxes(items.positions)
            centers = (boxes[:, :3] + boxes[:, 3:]) / 2
            is_match, box_count = select_points_within(model, centers, region, _CONTACT_TOLERANCE_M)
            description = "centre inside the box" if region.items is None else "centre inside the shape"
        if box_count:
            description += f"; bounding box used for {box_count} without a {'' if is_near else 'closed '}mesh"
        descriptions.append(description)
        items = items.take(is_match)
    return items, descriptions


def resolve_region(model: Model, references: Sequence[str], coordinate_count: int) -> Region:
    """Return the region of `references`: items, or `coordinate_count` lengths (3 for `near`, 6 for `within`)."""
    index = model.get_index()
    quantities = [parse_quantity(part) for part in (references[0].split(",") if len(references) == 1 else references)]
    received = f"Received {'near' if coordinate_count == 3 else 'within'}={list(references)!r:.120}."
    if all(quantities):
        if len(quantities) != coordinate_count or any(
            quantity and quantity.unit not in (None, "m") for quantity in quantities
        ):
            message = "near takes three lengths (x, y, z), and within six (minimum and maximum x, y, z)."
            raise NwdError("INVALID_ARGUMENT", f"{message} {received}")
        corners = np.array([quantity.number for quantity in quantities if quantity], np.float64).reshape(-1, 3)
        box = np.concatenate([corners.min(axis=0), corners.max(axis=0)])
        return Region(box[None], None, np.zeros(len(index.tree), np.bool_))
    items = model.to_whole_tree(resolve_references(model, references))
    boxes = index.boxes.read_boxes(items.positions)
    has_box = ~np.isnan(boxes[:, 0])
    if not has_box.any():
        message = f"The region has no geometry. {received}"
        raise NwdError("INVALID_ARGUMENT", message, "Name another item, or give numbers.")
    descendants = index.tree.expand_subtrees(items.positions)
    is_member = index.tree.to_mask(
        descendants[index.tree.to_mask(items.positions)[index.elements.get_owners_or_self(descendants)]]
    )
    return Region(boxes[has_box], items.take(has_box), is_member)


def select_points_within(model: Model, points: Floats, region: Region, tolerance_m: float) -> tuple[Mask, int]:
    """Return the mask of `points` inside `region`, and how many of its items were approximated by their boxes.

    `tolerance_m` is in meters.
    """
    is_match = np.zeros(len(points), np.bool_)
    candidates = np.flatnonzero(_select_boxes_near(np.tile(points, 2), region.boxes, tolerance_m))
    if region.items is None:
        is_match[candidates] = True
        return is_match, 0
    occupied = _select_boxes_near(region.boxes, np.tile(points[candidates], 2), tolerance_m)
    solids, box_count = _create_solids(model, region.items.take(occupied), region.boxes[occupied])
    is_match[candidates] = select_within_distance(
        BodyGroup.from_points(points[candidates], raise_if_cancelled), solids, tolerance_m
    )
    return is_match, box_count


def select_points_near(model: Model, points: Floats, region: Region, radius_m: float) -> Mask:
    """Return the mask of `points` within `radius_m` of the geometry of `region`."""
    is_match = np.zeros(len(points), np.bool_)
    candidates = np.flatnonzero(_select_boxes_near(np.tile(points, 2), region.boxes, radius_m))
    is_match[candidates] = select_within_distance(
        BodyGroup.from_points(points[candidates], raise_if_cancelled), _create_region_bodies(model, region), radius_m
    )
    return is_match


def _select_items_near(model: Model, items: Items, region: Region, radius_m: float) -> tuple[Mask, int]:
    tree = items.index.tree
    candidates = items.with_positions(
        items.positions[_select_boxes_near(items.index.boxes.read_boxes(items.positions), region.boxes, radius_m)]
    )
    (bodies, nodes), region_bodies = (
        create_body_group(model, items.with_positions(find_geometry_nodes(candidates))),
        _create_region_bodies(model, region),
    )
    near_nodes = nodes.positions[select_within_distance(bodies, region_bodies, radius_m)]
    return tree.to_mask(tree.expand_ancestors(near_nodes))[items.positions], int(
        bodies.is_empty.sum() + region_bodies.is_empty.sum()
    )


def _create_region_bodies(model: Model, region: Region) -> BodyGroup:
    if region.items is None:
        return BodyGroup.from_points(region.boxes[:, :3])
    return create_body_group(model, region.items.with_positions(find_geometry_nodes(region.items)))[0]


def _create_solids(model: Model, items: Items, boxes: Boxes) -> tuple[BodyGroup, int]:
    """Return the closed mesh of each of `items`, and how many (storeys, sites, open surfaces) use their box instead."""
    index = items.index
    owners = index.elements.get_owners_or_self(items.positions)
    is_enclosure = ~index.elements.is_space_or_site[owners] | get_space_mask(index)[owners]
    nodes_by_row = {}
    for row in np.flatnonzero(is_enclosure).tolist():
        descendants = index.tree.expand_subtrees(items.positions[[row]])
        descendants = descendants[index.tree.has_flag(NodeFlag.GEOMETRY, descendants)]
        nodes_by_row[row] = descendants[index.elements.get_owners_or_self(descendants) == owners[row]]
    meshes = read_meshes(model, items.with_positions(np.concatenate([owners[:0], *nodes_by_row.values()])))
    shapes = [np.empty((0, 3, 3))] * items.total
    for row, nodes in nodes_by_row.items():
        if (
            len(nodes)
            and Body.from_triangles(
                corners := concatenate_meshes(list(islice(meshes, len(nodes)))).corners
            ).solid.has_volume
        ):
            shapes[row] = corners
    return BodyGroup(boxes, lambda rows: [shapes[row] for row in rows]), sum(not len(shape) for shape in shapes)


def _select_boxes_near(boxes: Boxes, region: Boxes, distance_m: float) -> Mask:
    """Return the mask of `boxes` within `distance_m` of any box of `region`."""
    is_match = np.zeros(len(boxes), np.bool_)
    valid_rows = np.flatnonzero(~np.isnan(boxes[:, 0]))
    tree = BoxTree(boxes[valid_rows])
    for near_rows, _ in iterate_close_pairs(
        tree, BoxTree(region), compute_box_distances, lambda: distance_m + NOISE_M, raise_if_cancelled
    ):
        is_match[valid_rows[near_rows]] = True
        tree.drop(near_rows)
    return is_match


def resolve_zone_reference(model: Model, name: str) -> list[Key]:
    """Return the keys of the spaces in the zone `name`."""
    index = model.get_index()
    spaces = index.tree.all_positions[index.elements.is_space_or_site]
    zones = index.read_column("IFC::Zone|*::Zone", spaces, must_exist=False)
    members = spaces[Condition(Filter(operator="equals", value=name.strip())).test_column(zones)]
    if not len(members):
        raise NwdError("NOT_FOUND", f"No space is in the zone {name[:80]!r}.", "Spaces list theirs as IFC::Zone.")
    return index.tree.get_keys(members)
