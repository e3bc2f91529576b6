"""The current distance between the two elements of a clash, from their triangles."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from nwd_gateway.core.jobs import raise_if_cancelled, report_progress
from nwd_gateway.features.clash.results.records import EARLIER_ENGINE, Clash
from nwd_gateway.model.geometry.meshes import read_meshes
from nwd_gateway.model.index.column import Positions, sort_unique
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.triangles import concatenate_meshes
from nwd_host.contract.bulk_reads import NodeFlag
from nwd_host.contract.clash import ClashTest
from nwd_host.geometry.arrays import Floats
from nwd_host.geometry.body import Body
from nwd_host.geometry.box_tree import compute_box_distances
from nwd_host.geometry.clashes import find_clashes, measure_pairs

NOISE_M = 1e-4
_TOUCH_M = 0.001
_PAIRS_PER_BATCH = 1000


def read_bodies(model: Model, elements: Positions) -> list[Body | None]:
    """Return the solid of each of the distinct `elements`, without its parts; None where it has no triangles."""
    triangles = read_element_triangles(model, elements)
    return [Body.from_triangles(triangles[element]) if element in triangles else None for element in elements.tolist()]


def read_element_triangles(model: Model, elements: Positions) -> dict[int, Floats]:
    """Return by position the world triangles of those of the distinct `elements` that have any, without their parts."""
    index = model.get_index()
    nodes = index.tree.expand_subtrees(elements)
    nodes = nodes[index.tree.has_flag(NodeFlag.GEOMETRY, nodes)]
    owners = index.elements.get_owners_or_self(nodes)
    order = np.flatnonzero(np.isin(owners, elements))
    order = order[np.argsort(owners[order], kind="stable")]
    meshes = read_meshes(model, Items(index, nodes[order]))
    triangles: dict[int, Floats] = {}
    for owner, node_count in zip(*np.unique(owners[order], return_counts=True), strict=True):
        if len(corners := concatenate_meshes(list(islice(meshes, int(node_count)))).corners):
            triangles[int(owner)] = corners
    return triangles


def measure_distances(model: Model, first: Positions, second: Positions, max_gap: float) -> Floats:
    """Return the distance in meters between each element of `first` and its partner in `second`.

    It is negative for an overlap, infinite for a gap over `max_gap`, and NaN where it cannot be measured.
    """
    boxes = model.get_index().boxes
    gaps = compute_box_distances(boxes.read_boxes(first), boxes.read_boxes(second))
    distances = np.where(np.isnan(gaps), np.nan, np.inf)
    close_rows = np.flatnonzero(gaps <= max_gap + NOISE_M)
    for start in range(0, len(close_rows), _PAIRS_PER_BATCH):
        report_progress("Measuring the clashes that are gone", start, len(close_rows))
        rows = close_rows[start : start + _PAIRS_PER_BATCH]
        elements = sort_unique(np.concatenate([first[rows], second[rows]]))
        bodies = read_bodies(model, elements)
        meshed = elements[[body is not None for body in bodies]]
        distances[rows] = np.nan
        rows = rows[np.isin(first[rows], meshed) & np.isin(second[rows], meshed)]
        indexes = meshed.searchsorted(first[rows]), meshed.searchsorted(second[rows])
        solids = [body for body in bodies if body is not None]
        distances[rows] = measure_pairs(solids, *indexes, raise_if_cancelled, reach=max_gap)
    return distances


def add_overlap_volumes(model: Model, clashes: Sequence[Clash]) -> list[Clash]:
    """Return `clashes` with the current overlap volume of those that the host did not measure."""
    rows = [row for row, c in enumerate(clashes) if not c.engine and c.status != "resolved" and c.a.key and c.b.key]
    pairs = model.get_index().tree.get_positions(
        [side.key for row in rows for side in (clashes[row].a, clashes[row].b)]
    )
    elements = sort_unique(pairs)
    bodies = dict(zip(elements.tolist(), read_bodies(model, elements), strict=True))
    measured = list(clashes)
    for row, (first, second) in zip(rows, pairs.reshape(-1, 2).tolist(), strict=True):
        if first != second and (a := bodies[first]) and (b := bodies[second]):
            for hit in find_clashes([a, b], np.array([0]), np.array([1]), "hard", 0.0, raise_if_cancelled):
                measured[row] = clashes[row]._replace(overlap_volume=hit.overlap_volume)
    return measured


def explain_contacts(
    model: Model, test: ClashTest, first: Positions, second: Positions, needs_gap: Sequence[bool]
) -> list[str]:
    """Return for each pair of elements why it is not clear under `test`, or an empty string if it is.

    A pair whose `needs_gap` is true is not clear while it touches.
    """
    clearance = test.tolerance if test.type == "clearance" else 0.0
    distances = measure_distances(model, first, second, max(clearance, _TOUCH_M))
    conditions = {
        "the elements could not be measured": np.isnan(distances),
        "the elements still overlap": distances < -NOISE_M,
        "the elements are still too close": distances < clearance - NOISE_M,
        EARLIER_ENGINE: np.array(needs_gap, np.bool_) & (distances <= _TOUCH_M),
    }
    reasons: list[str] = np.select(list(conditions.values()), list(conditions), "").tolist()
    return reasons
