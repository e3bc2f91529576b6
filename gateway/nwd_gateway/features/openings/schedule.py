"""The opening schedule of a document: its measured openings joined with their stored records."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.elements import read_element_column
from nwd_gateway.features.clash.results.kinds import read_element_roles
from nwd_gateway.features.clash.results.records import Clash, flatten_clashes
from nwd_gateway.features.openings.grid_offsets import describe_grid_offsets
from nwd_gateway.features.openings.identities import assign_records
from nwd_gateway.features.openings.measurement import measure_openings, read_bodies_by_key
from nwd_gateway.features.openings.records import (
    MeasuredOpening,
    Opening,
    OpeningRecord,
    Sizing,
    decode_hole,
    get_identity,
)
from nwd_gateway.features.openings.register import read_records
from nwd_gateway.features.views.grid_lines import read_grid_lines
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.values import to_text
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import ClashTest
from nwd_host.geometry.crossings import is_wall_normal

UNVERIFIED_REMARK = "cannot be measured: its host or a service is missing or has no triangles"
_FIRE_RATING = "*::FireRating|*::Fire Rating|*::FireResistanceRating"
_LEVEL_TOLERANCE_M = 0.05


class Schedule(NamedTuple):
    sizing: Sizing
    tests: list[ClashTest]
    """The selected tests, to which the other fields are limited."""
    openings: list[Opening]
    """Those in load-bearing hosts first and those in finishes last, and then the largest volume first."""
    closed: list[OpeningRecord]
    """The stored openings that no penetration needs now."""
    unmeasured: list[Clash]
    unverified: list[OpeningRecord]
    """The stored openings, with their stored status, whose host or services have no triangles now."""


def build_schedule(
    model: Model, test_names: Sequence[str] = (), margin: float | None = None, merge_distance: float | None = None
) -> Schedule:
    """Return the openings of `model` that have a clash in the tests `test_names`, or in any test if it is empty.

    `margin` and `merge_distance` are in meters, and default to those of the last export. A hole always covers the
    services of all tests, so that it is the same whichever are selected.
    """
    selected, tests = loader.read_tests(model, test_names), loader.read_tests(model)
    if all(test.state == "never_run" for test in selected):
        problem = "No selected clash test has been run." if selected else "The document has no clash test."
        hint = "Test the services against the walls and slabs, with nwd_save_clash_test and nwd_run_clash_tests."
        raise NwdError("NOT_FOUND", f"Openings come from clash results. {problem}", hint)
    stored, selected_ids = read_records(tests), {test.id for test in selected}
    default = next((record.sizing for record in stored.values()), Sizing())
    sizing = Sizing(
        default.margin if margin is None else margin,
        default.merge_distance if merge_distance is None else merge_distance,
    )
    measurement = measure_openings(model, flatten_clashes(loader.load_results(model, tests)), sizing)
    records = assign_records(measurement.openings, stored, sizing)
    unverified_ids = _find_unverified_ids(model, measurement.unmeasured, stored.values())
    # A merged hole shrinks while one of its services has no triangles, which must not reopen it.
    records = [stored[record.id] if record.id in unverified_ids else record for record in records]
    needed_ids = {record.id for record in records}
    rows = [row for row, record in enumerate(records) if selected_ids.intersection(record.tests)]
    openings = _describe_openings(model, [records[row] for row in rows], [measurement.openings[row] for row in rows])
    unmatched = [
        item for item in stored.values() if item.id not in needed_ids and selected_ids.intersection(item.tests)
    ]
    closed = [item.model_copy(update={"status": "closed"}) for item in unmatched if item.id not in unverified_ids]
    unverified = [
        item.model_copy(update={"remark": UNVERIFIED_REMARK}) for item in unmatched if item.id in unverified_ids
    ]
    unmeasured = [clash for clash in measurement.unmeasured if clash.test in selected_ids]
    return Schedule(sizing, selected, openings, closed, unmeasured, unverified)


def explain_closed(model: Model, schedule: Schedule) -> list[OpeningRecord]:
    """Return the closed records of `schedule`, each with the reason why `model` no longer needs it as its remark."""
    services = {service for record in schedule.closed for service in record.services}
    sides = (side for clash in flatten_clashes(loader.load_named_results(model)) for side in (clash.a, clash.b))
    keys = {identity: side.key for side in sides if side.key and (identity := get_identity(side)) in services}
    bodies = read_bodies_by_key(model, keys.values())
    ids_by_pair = {
        (item.record.host, service): item.record.id for item in schedule.openings for service in item.record.services
    }

    def find_reason(record: OpeningRecord) -> str:
        if successor := next(filter(None, (ids_by_pair.get((record.host, name)) for name in record.services)), None):
            return f"replaced by {successor}"
        if not (present := [bodies[keys[name]] for name in record.services if keys.get(name) in bodies]):
            return "its services are no longer among the results"
        if any(map(decode_hole(record.hole).overlaps_body, present)):
            return "a service still runs here, and is no longer a penetration"
        return "its services have moved away"

    return [record.model_copy(update={"remark": find_reason(record)}) for record in schedule.closed]


def _find_unverified_ids(model: Model, unmeasured: Sequence[Clash], records: Collection[OpeningRecord]) -> set[str]:
    """Return the ids of those `records` that have a clash in `unmeasured` with an element without triangles."""
    if not (unmeasured and records):
        return set()
    bodies = read_bodies_by_key(model, (side.key for clash in unmeasured for side in (clash.a, clash.b) if side.key))
    pairs = {
        frozenset(map(get_identity, (clash.a, clash.b)))
        for clash in unmeasured
        if clash.a.key not in bodies or clash.b.key not in bodies
    }
    return {record.id for record in records if any({record.host, service} in pairs for service in record.services)}


def _describe_openings(
    model: Model, records: Sequence[OpeningRecord], measured: Sequence[MeasuredOpening]
) -> list[Opening]:
    if not measured:
        return []
    hosts, holes = [opening.host for opening in measured], [opening.hole for opening in measured]
    # A hole in a slab belongs to the level that the slab carries, and a floor finish may lie on the slab.
    elevations = [hole.center[2] + (0 if is_wall_normal(hole.axes[2]) else hole.depth / 2 + 0.25) for hole in holes]
    level_names = [*(level.name for level in model.get_levels().levels), ""]
    level_indexes = model.get_levels().find_level_indexes(np.array(elevations), _LEVEL_TOLERANCE_M).tolist()
    lines = model.memoize("grid lines", lambda: read_grid_lines(model))
    offsets = describe_grid_offsets(lines, np.array([hole.center for hole in holes]))
    ratings = read_element_column(model, hosts, _FIRE_RATING, must_exist=False).to_list()
    roles = read_element_roles(model, hosts)
    columns = (
        [level_names[index] for index in level_indexes],
        offsets,
        ["" if rating is None else to_text(rating).strip() for rating in ratings],
        [role.load_bearing for role in roles],
    )
    openings = list(map(Opening, records, measured, *columns, strict=True))
    ranks = [
        (not role.bears_load, role.part == "covering", -round(hole.area * hole.depth, 6), record.id)
        for role, hole, record in zip(roles, holes, records, strict=True)
    ]
    return [openings[row] for row in sorted(range(len(ranks)), key=ranks.__getitem__)]
