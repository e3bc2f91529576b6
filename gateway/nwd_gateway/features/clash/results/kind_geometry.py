"""The measurements behind the kinds of clashes, cached until the geometry changes."""

from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from nwd_gateway.core.jobs import raise_if_cancelled, report_progress
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.records import Clash, ClashKind
from nwd_gateway.features.clash.results.separation import read_bodies, read_element_triangles
from nwd_gateway.model.index.column import sort_unique
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.values import to_number_in_unit
from nwd_gateway.model.items.roles import Role, read_roles
from nwd_host.contract.primitive import Point
from nwd_host.geometry.arrays import Floats, compute_area_vectors
from nwd_host.geometry.box_tree import compute_box_distances
from nwd_host.geometry.duplicates import are_duplicates
from nwd_host.geometry.passages import (
    JOINT_GAP_M,
    Passage,
    Service,
    ServiceForm,
    classify_passages,
    find_run_axes,
    select_run_axis,
)
from nwd_host.geometry.plates import Plate

_KINDS: dict[Passage | None, ClashKind] = {"through": "penetration", "inside": "embedded", "graze": "collision"}
_SERVICES_PER_BATCH = 3000
"""Bounds the triangles in memory."""
_PAIRS_PER_BATCH = 1000
_SAME_LOCATION_M = 1.0


class _HostContacts(NamedTuple):
    """The services that one test found in one wall, slab or roof. Elements are positions in the tree."""

    host: int
    services: tuple[tuple[int, ServiceForm, Point], ...]


class _PassageCache(dict[_HostContacts, dict[int, Passage]]):
    """By service, for one revision of the geometry. A service without triangles is absent."""


class _DuplicateCache(dict[tuple[int, int], bool]):
    """By pair of positions, for one revision of the geometry."""


def measure_passage_kinds(model: Model, clashes: Sequence[Clash]) -> list[ClashKind | None]:
    """Return the kind of each of `clashes`, which are unresolved and between a service and fabric of `model`.

    The other results of a clash's test supply the rest of its run, and the other layers of its host.
    """
    rows_by_test: dict[str, list[int]] = {}
    for row, clash in enumerate(clashes):
        rows_by_test.setdefault(clash.test, []).append(row)
    tests = [test for test in loader.read_tests(model) if test.id in rows_by_test]
    kinds: list[ClashKind | None] = [None] * len(clashes)
    for test, results in loader.load_results(model, tests):
        rows = rows_by_test[test.id]
        requested = [clashes[row] for row in rows]
        # A page of a large test needs only its services' other hosts, and the other services in those.
        graph = _ContactGraph(model, _select_neighbors(results, _select_neighbors(results, requested)))
        for row, passage in zip(rows, graph.find_passages(requested), strict=True):
            kinds[row] = _KINDS.get(passage)
    return kinds


def find_duplicates(model: Model, clashes: Sequence[Clash], tolerance: float) -> list[int]:
    """Return the rows of `clashes` whose elements coincide to within `tolerance` meters."""
    index = model.get_index()
    cache = index.boxes.caches.get(_DuplicateCache)
    pairs = index.tree.get_positions([side.key for clash in clashes for side in (clash.a, clash.b)]).reshape(-1, 2)
    boxes = index.boxes.read_boxes(pairs.ravel()).reshape(-1, 2, 6)
    rows = np.flatnonzero((np.abs(boxes[:, 0] - boxes[:, 1]) <= tolerance).all(axis=1))
    candidates = [(a, b) for a, b in pairs[rows].tolist()]
    for batch in batched([pair for pair in candidates if pair not in cache], _PAIRS_PER_BATCH, strict=False):
        elements = sort_unique(np.array(batch, np.int32).ravel())
        bodies = dict(zip(elements.tolist(), read_bodies(model, elements), strict=True))
        for a, b in batch:
            raise_if_cancelled()
            first, second = bodies[a], bodies[b]
            cache[a, b] = bool(a != b and first and second and are_duplicates(first, second, tolerance))
    return [row for row, pair in zip(rows.tolist(), candidates, strict=True) if cache[pair]]


class _ContactGraph:
    """Which services overlap which fabric, in one test."""

    def __init__(self, model: Model, results: Sequence[Clash]) -> None:
        self._model, index = model, model.get_index()
        self._cache = index.boxes.caches.get(_PassageCache)
        results = [c for c in results if c.a.key and c.b.key and c.status != "resolved" and (c.distance or 0) <= 0]
        positions = index.tree.get_positions([side.key for clash in results for side in (clash.a, clash.b)])
        self._roles = dict(zip(positions.tolist(), read_roles(index, positions), strict=True))
        self._pairs: dict[str, tuple[int, int]] = {}
        self._points_by_host: dict[int, dict[int, Point]] = {}
        self._hosts_by_service: dict[int, list[int]] = {}
        self._passages: dict[int, dict[int, Passage]] = {}
        for clash, (a, b) in zip(results, positions.reshape(-1, 2).tolist(), strict=True):
            service, host = (a, b) if self._roles[a].category == "service" else (b, a)
            if (self._roles[service].category, self._roles[host].category) == ("service", "fabric"):
                self._pairs[clash.id] = service, host
                self._points_by_host.setdefault(host, {}).setdefault(service, clash.point)
                self._hosts_by_service.setdefault(service, []).append(host)

    def find_passages(self, clashes: Sequence[Clash]) -> list[Passage | None]:
        """Return the passage of each of `clashes`; None if it is not a result of the test, or cannot be measured."""
        pairs = [self._pairs.get(clash.id) for clash in clashes]
        self._measure_hosts({host for pair in pairs if pair for host in self._hosts_by_service[pair[0]]})
        return [self._get_passage(*pair) if pair else None for pair in pairs]

    def _get_passage(self, service: int, host: int) -> Passage | None:
        """A service that grazes one layer takes the passage that it has in an adjoining layer at that location."""
        passage = self._passages[host].get(service)
        if passage != "graze" or self._roles[service].part == "equipment":
            return passage
        hosts = [other for other in self._hosts_by_service[service] if other != host]
        boxes = self._model.get_index().boxes.read_boxes(np.array([host, *hosts], np.int32))
        point = np.array(self._points_by_host[host][service])
        adjoining = {
            self._passages[other].get(service)
            for other, box in zip(hosts, boxes[1:], strict=True)
            if compute_box_distances(boxes[0], box) <= JOINT_GAP_M
            and self._is_same_location(service, other, point, box)
        }
        return "inside" if "inside" in adjoining else "through" if "through" in adjoining else passage

    def _is_same_location(self, service: int, host: int, point: Floats, host_box: Floats) -> bool:
        if self._passages[host].get(service) == "inside":
            return bool(compute_box_distances(np.tile(point, 2), host_box) <= _SAME_LOCATION_M)
        return bool(np.linalg.norm(point - self._points_by_host[host][service]) <= _SAME_LOCATION_M)

    def _measure_hosts(self, hosts: set[int]) -> None:
        contacts = [
            _HostContacts(host, tuple((s, _get_form(self._roles[s]), p) for s, p in self._points_by_host[host].items()))
            for host in sorted(hosts)
        ]
        unmeasured = [entry for entry in contacts if entry not in self._cache]
        done_count = 0
        for batch in _split_batches(unmeasured):
            report_progress("Classifying clashes", done_count, len(unmeasured))
            self._cache.update(zip(batch, _measure_batch(self._model, batch), strict=True))
            done_count += len(batch)
        self._passages = {entry.host: self._cache[entry] for entry in contacts}


def _select_neighbors(results: Sequence[Clash], clashes: Sequence[Clash]) -> list[Clash]:
    """Return those of `results` that share an element with any of `clashes`."""
    keys = {side.key for clash in clashes for side in (clash.a, clash.b)}
    return [result for result in results if result.a.key in keys or result.b.key in keys]


def _get_form(role: Role) -> ServiceForm:
    return "segment" if role.part == "segment" else "equipment" if role.part == "equipment" else "fitting"


def _split_batches(contacts: list[_HostContacts]) -> Iterator[list[_HostContacts]]:
    batch, service_count = [], 0
    for entry in contacts:
        batch.append(entry)
        if (service_count := service_count + len(entry.services)) >= _SERVICES_PER_BATCH:
            yield batch
            batch, service_count = [], 0
    if batch:
        yield batch


def _measure_batch(model: Model, batch: list[_HostContacts]) -> Iterator[dict[int, Passage]]:
    forms = {service: form for entry in batch for service, form, _ in entry.services}
    elements = sort_unique(np.array([*forms, *(entry.host for entry in batch)], np.int32))
    triangles = read_element_triangles(model, elements)
    services = {
        position: Service(corners, form, find_run_axes(corners) if form == "segment" else np.empty((0, 3)))
        for position, form in forms.items()
        if (corners := triangles.get(position)) is not None
    }
    # The mesh of a rectangular segment does not tell its length from its width, and the `length` column does.
    if ambiguous := [position for position, service in services.items() if len(service.axes) > 1]:
        column = model.get_index().read_column("length", np.array(ambiguous, np.int32))
        lengths = column.to_numbers(lambda value: to_number_in_unit(value, "m")).tolist()
        services |= {p: select_run_axis(services[p], length) for p, length in zip(ambiguous, lengths, strict=True)}
    for host, contacts in batch:
        raise_if_cancelled()
        points = {service: point for service, _, point in contacts if service in services}
        corners = triangles.get(host)
        if corners is None or not points or np.abs(compute_area_vectors(corners)).max() < 1e-9:
            yield {}
        else:
            passages = classify_passages(Plate(corners), [services[p] for p in points], np.array([*points.values()]))
            yield dict(zip(points, passages, strict=True))
