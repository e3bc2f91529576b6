"""The openings that penetrations need, from the triangles of their elements."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from nwd_gateway.core.jobs import raise_if_cancelled, report_progress
from nwd_gateway.features.clash.results.kinds import classify_clashes
from nwd_gateway.features.clash.results.records import Clash, Element
from nwd_gateway.features.clash.results.separation import read_bodies
from nwd_gateway.features.openings.records import Existing, MeasuredOpening, Sizing, get_identity
from nwd_gateway.features.openings.sleeves import find_sleeves
from nwd_gateway.model.index.model import Model
from nwd_host.contract.keys import Key
from nwd_host.contract.primitive import Point
from nwd_host.geometry.body import Body
from nwd_host.geometry.box_tree import find_box_pairs
from nwd_host.geometry.crossings import Crossing, find_crossings, fit_to_sleeve
from nwd_host.geometry.holes import plan_holes

_PAIRS_PER_BATCH = 2000
"""Bounds the triangles in memory."""


class _Pair(NamedTuple):
    host: Key
    service: Key


class _Passage(NamedTuple):
    crossing: Crossing
    existing: Existing | None

    @property
    def is_sleeved(self) -> bool:
        return self.existing in ("sleeve", "provision")


class _PassageCache(dict[_Pair, list[_Passage]]):
    """For one index. The list is empty if the pair has no triangles or no longer overlaps."""


class Measurement(NamedTuple):
    openings: list[MeasuredOpening]
    unmeasured: list[Clash]
    """Unresolved clashes that may need an opening, but whose crossing cannot be measured."""


def measure_openings(model: Model, clashes: Sequence[Clash], sizing: Sizing) -> Measurement:
    """Return the openings that the unresolved penetrations among `clashes` of `model` need under `sizing`."""
    unresolved = [clash for clash in clashes if clash.status != "resolved"]
    rows_by_pair: defaultdict[_Pair, list[int]] = defaultdict(list)
    elements: dict[Key, Element] = {}
    unmeasured = []
    for row, (clash, result) in enumerate(zip(unresolved, classify_clashes(model, unresolved), strict=True)):
        if result.kind == "penetration":
            service, host = result.get_service_and_host(clash)
            elements |= {service.key: service, host.key: host}
            rows_by_pair[_Pair(host.key, service.key)].append(row)
        elif result.kind is None:
            unmeasured.append(clash)
    passages = _read_passages(model, list(rows_by_pair))
    by_host: defaultdict[Key, list[tuple[_Pair, _Passage]]] = defaultdict(list)
    for pair in sorted(rows_by_pair):
        by_host[pair.host] += [(pair, passage) for passage in passages[pair]]
        if not passages[pair]:
            unmeasured += [unresolved[row] for row in rows_by_pair[pair]]
    openings = []
    for host_key, members in by_host.items():
        raise_if_cancelled()
        margins = [0 if passage.is_sleeved else sizing.margin for _, passage in members]
        holes = plan_holes([passage.crossing for _, passage in members], margins, sizing.merge_distance)
        # The order decides the ids of a service's several holes in one host.
        for hole, indexes in sorted(holes, key=lambda item: item[0].center.round(2).tolist()):
            pairs = {members[index][0] for index in indexes}
            services = sorted((elements[pair.service] for pair in pairs), key=get_identity)
            rows = sorted(row for pair in pairs for row in rows_by_pair[pair])
            existing = min(filter(None, (members[index][1].existing for index in indexes)), default=None)
            opening_clashes = tuple(unresolved[row] for row in rows)
            points = tuple(sorted(_compute_center(members[index][1].crossing) for index in indexes if len(indexes) > 1))
            openings.append(
                MeasuredOpening(hole, elements[host_key], tuple(services), opening_clashes, existing, points)
            )
    return Measurement(openings, unmeasured)


def read_bodies_by_key(model: Model, keys: Iterable[Key]) -> dict[Key, Body]:
    """Return the body of each element of `model` with one of `keys` that has triangles."""
    distinct = sorted(set(keys))
    bodies = read_bodies(model, model.get_index().tree.get_positions(distinct))
    return {key: body for key, body in zip(distinct, bodies, strict=True) if body}


def _compute_center(crossing: Crossing) -> Point:
    """Return the center of the bounding box of `crossing`, rounded to 0.1 mm."""
    corners = crossing.compute_corners()
    x, y, z = ((corners.min(axis=0) + corners.max(axis=0)) / 2).round(4).tolist()
    return x, y, z


def _read_passages(model: Model, pairs: list[_Pair]) -> _PassageCache:
    cache = model.get_index().caches.get(_PassageCache)
    unread = sorted(pair for pair in pairs if pair not in cache)
    for batch_index, batch in enumerate(batched(unread, _PAIRS_PER_BATCH, strict=False)):
        bodies = read_bodies_by_key(model, (key for pair in batch for key in pair))
        passages: dict[_Pair, list[_Passage]] = {}
        for done_count, pair in enumerate(batch, batch_index * _PAIRS_PER_BATCH):
            report_progress("Measuring openings", done_count, len(unread))
            service, host = bodies.get(pair.service), bodies.get(pair.host)
            crossings = find_crossings(service, host) if service and host else []
            passages[pair] = [_Passage(item, "opening" if item.overlaps_opening else None) for item in crossings]
        for pair, index, sleeved in list(_fit_sleeves(model, passages)):
            passages[pair][index] = sleeved
        cache.update(passages)
    return cache


def _fit_sleeves(model: Model, passages: dict[_Pair, list[_Passage]]) -> Iterator[tuple[_Pair, int, _Passage]]:
    """Yield the pair, the index and the replacement of each of `passages` that a sleeve or a provision surrounds."""
    sleeves = find_sleeves(model)
    entries = [(pair, index, item.crossing) for pair, items in passages.items() for index, item in enumerate(items)]
    if not (sleeves.keys and entries):
        return
    corners = (crossing.compute_corners() for _, _, crossing in entries)
    boxes = np.array([np.concatenate([points.min(axis=0), points.max(axis=0)]) for points in corners])
    rows, sleeve_rows = (indexes.tolist() for indexes in find_box_pairs(boxes, sleeves.boxes, 0))
    bodies = read_bodies_by_key(model, (sleeves.keys[row] for row in sleeve_rows))
    fitted: defaultdict[int, list[_Passage]] = defaultdict(list)
    for row, sleeve_row in zip(rows, sleeve_rows, strict=True):
        body = bodies.get(sleeves.keys[sleeve_row])
        if body and (crossing := fit_to_sleeve(entries[row][2], body)):
            fitted[row].append(_Passage(crossing, sleeves.kinds[sleeve_row]))
    for row, candidates in fitted.items():
        yield *entries[row][:2], max(candidates, key=lambda item: np.ptp(item.crossing.section, axis=0).prod())
