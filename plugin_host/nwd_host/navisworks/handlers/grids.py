"""The active grid, which Simulate has too."""

from collections import defaultdict
from itertools import pairwise, product
from typing import Any

from Autodesk.Navisworks.Api import Point3D
from NwdMcp import GridReader
from System import Array, Double

from nwd_host.contract.clash import LocateOnGrid
from nwd_host.contract.views import GridLine, ReadGridLines
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.replies import copy_reply
from nwd_host.server.adapter import RawJson, handler
from nwd_host.server.sliced_work import Sliced

_SEED_INTERVAL_COUNT = 8
_MAX_PROBE_COUNT = 10_000

_PlanPoint = tuple[float, float]


def watch_grids(host: NavisworksAdapter, document: Any) -> None:
    """Classify changes to the grids of `document` as changes of geometry."""
    host.changes.classify_event(document.Grids.Changed, geometry=True)


@handler
def locate_on_grid(host: NavisworksAdapter, request: LocateOnGrid) -> RawJson:
    """Return the nearest grid intersection for each of `request.points`."""
    coordinates = Array[Double]([coordinate for point in request.points for coordinate in point])
    return copy_reply(GridReader.ReadNearest(host.document, coordinates))


@handler
def read_grid_lines(host: NavisworksAdapter, request: ReadGridLines) -> Sliced[list[GridLine]]:
    """Return the lines of the active grid in `request.box`, through their intersections.

    Before 2027 the API gives a line no geometry. So this probes a lattice for the nearest intersections, and then the
    midpoints of consecutive intersections until it finds no more.
    """
    if (grid := host.document.Grids.ActiveSystem) is None:
        return []
    box, scale = request.box, host.meters_per_unit
    fractions = [index / _SEED_INTERVAL_COUNT for index in range(_SEED_INTERVAL_COUNT + 1)]
    pending = {
        (box[0] + u * (box[3] - box[0]), box[1] + v * (box[4] - box[1])) for u, v in product(fractions, repeat=2)
    }
    probed: set[_PlanPoint] = set()
    points_by_name: defaultdict[str, set[_PlanPoint]] = defaultdict(set)
    while pending and len(probed) < _MAX_PROBE_COUNT:
        for x, y in pending:
            nearest = grid.ClosestIntersection(Point3D(x / scale, y / scale, (box[2] + box[5]) / 2 / scale))
            if nearest is not None:
                position = nearest.Position
                for line in (nearest.Line1, nearest.Line2):
                    points_by_name[line.DisplayName].add((round(position.X * scale, 4), round(position.Y * scale, 4)))
            yield
        probed |= pending
        segments = (segment for points in points_by_name.values() for segment in _connect_points(points))
        pending = {((x + x2) / 2, (y + y2) / 2) for x, y, x2, y2 in segments} - probed
    return [
        GridLine(name=name, segments=_connect_points(points))
        for name, points in sorted(points_by_name.items())
        if len(points) > 1
    ]


def _connect_points(points: set[_PlanPoint]) -> list[tuple[float, float, float, float]]:
    """Return the segments between consecutive `points`, ordered along the axis of their greater extent."""
    width, depth = (max(coordinates) - min(coordinates) for coordinates in zip(*points, strict=True))
    return [(*start, *end) for start, end in pairwise(sorted(points, key=lambda point: point[depth > width]))]
