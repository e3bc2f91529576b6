"""The matching of measured openings to stored records, which keeps ids and reviews. It does not access a host."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

import numpy as np

from nwd_gateway.features.clash.history.comparison import GROWTH_THRESHOLD_M
from nwd_gateway.features.openings.arguments import ID_PREFIX
from nwd_gateway.features.openings.records import (
    DECIDED_STATUSES,
    OPENING_RECORD_VERSION,
    MeasuredOpening,
    OpeningRecord,
    Sizing,
    decode_hole,
    encode_hole,
    get_identity,
)
from nwd_host.geometry.arrays import compute_lengths
from nwd_host.geometry.box_tree import find_box_pairs
from nwd_host.geometry.holes import Hole

_MAX_UNIDENTIFIED_MOVE_M = 1.0
"""How far an opening can move and still match when its host or its service has a new GUID."""


def assign_records(
    openings: Sequence[MeasuredOpening], stored: Mapping[str, OpeningRecord], sizing: Sizing
) -> list[OpeningRecord]:
    """Return a record for each of `openings`, which `sizing` produced: one of `stored` updated, or a new one."""
    matches = _match_records(openings, list(stored.values()))
    used_ids, records = set(stored), []
    for index, opening in enumerate(openings):
        fields = {
            "host": get_identity(opening.host),
            "host_name": opening.host.label,
            "services": tuple(map(get_identity, opening.services)),
            "service_source_ids": tuple(service.source_id for service in opening.services if service.source_id),
            "tests": tuple(dict.fromkeys(clash.test for clash in opening.clashes)),
            "hole": encode_hole(opening.hole),
            "service_points": opening.service_points,
            "sizing": sizing,
        }
        if previous := matches.get(index):
            if previous.status in DECIDED_STATUSES:
                change = describe_change(decode_hole(previous.hole), opening.hole)
                if change := change or _describe_service_move(previous, opening):
                    fields |= {"status": "reopened", "remark": f"{change} since it was {previous.status}"}
                else:
                    # Small changes accumulate against the hole that was decided on.
                    del fields["hole"], fields["service_points"]
            records.append(previous.model_copy(update=fields))
        else:
            opening_id = next(candidate for candidate in _derive_ids(opening) if candidate not in used_ids)
            used_ids.add(opening_id)
            records.append(OpeningRecord.model_validate(fields | {"v": OPENING_RECORD_VERSION, "id": opening_id}))
    return records


def describe_change(before: Hole, after: Hole) -> str:
    """Return how the hole `after` differs from `before`, or an empty string if it does not."""
    shift = before.measure_shift(after)
    if shift <= GROWTH_THRESHOLD_M:
        return ""
    changes = []
    if (distance := compute_lengths(after.center - before.center)) > GROWTH_THRESHOLD_M:
        changes.append(f"moved {distance * 1000:.0f} mm")
    if format_size(before) != format_size(after):
        changes.append(f"changed from {format_size(before)} to {format_size(after)} mm")
    return " and ".join(changes) or "turned"


def _describe_service_move(record: OpeningRecord, opening: MeasuredOpening) -> str:
    """Return how far a service of `record` has moved in `opening`, or an empty string if none has.

    Services are matched by position, because a re-export may change their GUIDs.
    """
    if not (record.service_points and opening.service_points):
        return ""
    distances = np.linalg.norm(np.array(record.service_points)[:, None] - np.array(opening.service_points), axis=2)
    is_apart = distances > GROWTH_THRESHOLD_M
    moves = distances[np.ix_(is_apart.all(axis=1), is_apart.all(axis=0))]
    return f"a service moved {moves.min(axis=1).max() * 1000:.0f} mm" if moves.size else ""


def format_size(hole: Hole) -> str:
    """Return the diameter, or the width and height, of `hole` in millimeters."""
    width, height = round(hole.width * 1000), round(hole.height * 1000)
    return f"Ø{width}" if hole.shape == "round" else f"{width} x {height}"


def _derive_ids(opening: MeasuredOpening) -> Iterator[str]:
    """Yield candidate ids from the host and its first service, so that a neighbor that joins later changes none."""
    first_test = opening.clashes[0].test
    oldest = min((clash.created, sorted(map(get_identity, (clash.a, clash.b))))
                 for clash in opening.clashes if clash.test == first_test)  # fmt: skip
    for ordinal in count():
        digest = hashlib.blake2s(f"{oldest[1]}{ordinal}".encode(errors="replace"), digest_size=3)
        yield ID_PREFIX + digest.hexdigest().upper()


def _match_records(openings: Sequence[MeasuredOpening], stored: Sequence[OpeningRecord]) -> dict[int, OpeningRecord]:
    """Match by the identity of the host and of a service first, and then by position. The nearest pair goes first."""
    holes = [decode_hole(record.hole) for record in stored]
    matches: dict[int, int] = {}
    matched_records: set[int] = set()

    def accept_nearest(pairs: set[tuple[int, int]]) -> None:
        for _, i, j in sorted((compute_lengths(openings[i].hole.center - holes[j].center), i, j) for i, j in pairs):
            if i not in matches and j not in matched_records:
                matches[i] = j
                matched_records.add(j)

    by_pair: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for index, record in enumerate(stored):
        for service in record.services:
            by_pair[record.host, service].append(index)
    accept_nearest(
        {
            (i, j)
            for i, opening in enumerate(openings)
            for service in opening.services
            for j in by_pair.get((get_identity(opening.host), get_identity(service)), ())
        }
    )
    rows = [i for i in range(len(openings)) if i not in matches]
    columns = [j for j in range(len(stored)) if j not in matched_records]
    if rows and columns:
        boxes = np.array([openings[i].hole.compute_box() for i in rows])
        near = find_box_pairs(boxes, np.array([holes[j].compute_box() for j in columns]), _MAX_UNIDENTIFIED_MOVE_M)
        pairs = ((rows[row], columns[column]) for row, column in np.transpose(near).tolist())
        accept_nearest({(i, j) for i, j in pairs if _is_same_position(openings[i], stored[j], holes[j])})
    return {i: stored[j] for i, j in matches.items()}


def _is_same_position(opening: MeasuredOpening, record: OpeningRecord, stored_hole: Hole) -> bool:
    hole = opening.hole
    # A floor finish and the slab below it have separate openings.
    if abs((hole.center - stored_hole.center) @ hole.axes[2]) > min(hole.depth, stored_hole.depth) / 2:
        return False
    shares_service = any(
        get_identity(service) in record.services or service.source_id in record.service_source_ids
        for service in opening.services
    )
    return hole.is_near(stored_hole, _MAX_UNIDENTIFIED_MOVE_M if shares_service else 0)
