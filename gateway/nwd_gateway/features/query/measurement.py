"""The distance or the clearance between two groups of items."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from nwd_gateway.core.results import Result
from nwd_gateway.model.geometry.bodies import create_body_group
from nwd_gateway.model.geometry.meshes import MissingMeshes, describe_missing_meshes, find_geometry_nodes
from nwd_gateway.model.index.column import Positions
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.items.references import resolve_references
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import Value
from nwd_host.geometry.arrays import NOISE_M, Floats
from nwd_host.geometry.proximity import find_clearance_below, find_shortest_distance

MeasureMode = Literal["distance", "clearance"]

_DECIMALS = 5


class Endpoint(Result):
    """One end of a measurement, and the element that it lies on."""

    id: str
    name: Value | None
    type: Value | None
    guid: Value | None
    point: list[float]


class Measurement(Result):
    mode: MeasureMode
    distance: float | None
    """None, as are the endpoints, if a clearance has nothing below it."""
    unit: str | None = None
    a: Endpoint | None = None
    b: Endpoint | None = None
    depth: float | None = None
    overlap_volume: float | None = None
    note: str = ""
    without_mesh: MissingMeshes | None = None


def measure_distance(model: Model, a: Sequence[str], b: Sequence[str], mode: MeasureMode) -> Measurement:
    """Measure by `mode` from the item references `a` to `b`, or to all other items if `b` is empty, in meters."""
    if not a:
        raise NwdError("INVALID_ARGUMENT", "a names no item. Received a=[].", "Take ids from nwd_find_items.")
    index = model.get_index()
    positions_a = _resolve_geometry_nodes(model, a, "a")
    positions_b = _resolve_geometry_nodes(model, b, "b") if b else find_geometry_nodes(Items(index, index.tree.roots))
    # A node on both sides would be at distance zero from itself.
    if len(only_b := np.setdiff1d(positions_b, positions_a)):
        positions_b = only_b
    elif not len(positions_a := np.setdiff1d(positions_a, positions_b)):
        message = f"a and b are the same geometry. {_describe_arguments(a, b)}"
        raise NwdError("INVALID_ARGUMENT", message, "Name two different groups.")

    bodies_a, nodes_a = create_body_group(model, Items(index, positions_a))
    bodies_b, nodes_b = create_body_group(model, Items(index, positions_b))
    span = (find_shortest_distance if mode == "distance" else find_clearance_below)(bodies_a, bodies_b)
    meshed = np.concatenate([nodes_a.positions[~bodies_a.is_empty], nodes_b.positions[~bodies_b.is_empty]])
    missing_meshes = describe_missing_meshes(model, np.setdiff1d(np.concatenate([positions_a, positions_b]), meshed))
    if span is None:
        if mode == "distance" or bodies_a.is_empty.all():
            message = f"One side has no surfaces to measure from. {_describe_arguments(a, b)}"
            raise NwdError("INVALID_ARGUMENT", message, "Name solid items.")
        note = f"Nothing{' of b' if b else ''} is below a."
        return Measurement(mode=mode, distance=None, note=note, without_mesh=missing_meshes)

    penetration, note = span.penetration, ""
    if span.length <= NOISE_M:
        note = "They overlap." if penetration else "They touch."
        if mode == "clearance":
            note += " For headroom, give only floors and stairs as b."
    volume = penetration.volume if penetration else None
    return Measurement(
        mode=mode,
        distance=round(span.length, _DECIMALS),
        unit="m",
        a=_describe_endpoint(nodes_a, span.row_a, span.on_a),
        b=_describe_endpoint(nodes_b, span.row_b, span.on_b),
        depth=round(penetration.depth, _DECIMALS) if penetration else None,
        overlap_volume=None if volume is None else float(f"{volume:.{_DECIMALS}g}"),
        note=note,
        without_mesh=missing_meshes,
    )


def _describe_arguments(a: Sequence[str], b: Sequence[str]) -> str:
    return f"Received a={list(a)!r:.80} and b={list(b)!r:.80}."


def _resolve_geometry_nodes(model: Model, references: Sequence[str], argument_name: str) -> Positions:
    nodes = find_geometry_nodes(model.to_whole_tree(resolve_references(model, references)))
    if not len(nodes):
        message = f"{argument_name} has no geometry. Received {list(references)!r:.80}."
        raise NwdError("INVALID_ARGUMENT", message, "Name items that can be seen.")
    return nodes


def _describe_endpoint(nodes: Items, row: int, point: Floats) -> Endpoint:
    element = nodes.with_positions(nodes.index.elements.get_owners_or_self(nodes.positions[[row]]))
    columns = element.index.read_columns(("name", "type", "guid"), element.positions, must_exist=False)
    name, type_name, guid = (column.to_list()[0] for column in columns)
    coordinates = (point.round(_DECIMALS) + 0.0).tolist()  # adding zero turns -0.0 into 0.0
    return Endpoint(id=element.get_ids()[0], name=name, type=type_name, guid=guid, point=coordinates)
