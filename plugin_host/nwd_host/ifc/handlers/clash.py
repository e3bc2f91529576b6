"""Clash tests and their results."""

import hashlib
from collections.abc import Callable

from pydantic_core import to_json

from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import (
    IFC_ENGINE,
    SIDE_PREVIEW_COUNT,
    ClashSide,
    ClashTest,
    EditClashResults,
    LocateOnGrid,
    ReadClashResults,
    ReadClashSide,
    ReadClashTests,
    ResultSlice,
    RunClashTest,
    RunOutcome,
    SaveClashTest,
    SideInfo,
    SideSlice,
    StoreClashTests,
    TestState,
)
from nwd_host.contract.saved_items import SavedId
from nwd_host.ifc.clash import results
from nwd_host.ifc.clash.stored_tests import ClashTests, StoredSide, StoredTest
from nwd_host.ifc.document import IfcDocument
from nwd_host.ifc.handlers.sets import Sets
from nwd_host.ifc.host import IfcHost
from nwd_host.server.adapter import handler

_RESULTS_PER_SLICE = 20_000


@handler
def read_clash_tests(host: IfcHost, request: ReadClashTests) -> list[ClashTest]:
    """Return the tests `request.ids`, or all tests, without their results."""
    document, tests = host.document, host.document.get_section(ClashTests)
    return [
        ClashTest(
            id=entry.id,
            name=entry.name,
            type=test.type,
            tolerance=test.tolerance,
            a=_describe_side(document, test.a),
            b=_describe_side(document, test.b),
            state=_get_test_state(document, test),
            last_run=test.last_run,
            note=test.note,
            merge_composites=test.merge_composites,
            engine=test.engine,
        )
        for entry in (tests.list_descendants() if request.ids is None else map(tests.get_entry, request.ids))
        if (test := tests.contents.get(entry.id))
    ]


@handler
def read_clash_side(host: IfcHost, request: ReadClashSide) -> SideSlice:
    """Return the item keys of `request.side` of a test, from the index `request.start`."""
    side = getattr(host.document.get_section(ClashTests).get_content(request.test), request.side)
    return SideSlice(keys=host.document.refs_to_keys(side.items)[request.start :])


@handler
def read_clash_results(host: IfcHost, request: ReadClashResults) -> list[ResultSlice]:
    """Return one slice of results for each of `request.tests`, until `_RESULTS_PER_SLICE` is reached."""
    slices: list[ResultSlice] = []
    start, capacity = request.start[0] if request.start else 0, _RESULTS_PER_SLICE
    for test in map(host.document.get_section(ClashTests).get_content, request.tests):
        end = start + capacity
        slices.append(
            ResultSlice.model_construct(
                results=results.to_wire_results(host.document, test.results[start:end]),
                groups=[] if start else list(test.groups),
                next=(end,) if end < len(test.results) else None,
            )
        )
        start, capacity = 0, capacity - len(slices[-1].results)
        if not capacity:
            break
    return slices


@handler
def save_clash_test(host: IfcHost, request: SaveClashTest) -> Callable[[], SavedId]:
    """Return an edit that creates the test `request.slot`, or updates the fields that `request` sets."""
    document = host.document
    fields = {
        name: _to_stored_side(document, value) if isinstance(value, ClashSide) else value
        for name, value in request
        if value is not None and name in StoredTest.model_fields
    } | ({"basis": ""} if request.outdates else {})

    def apply() -> SavedId:
        tests = document.get_section(ClashTests)
        test = tests.contents.get(request.slot.id) or StoredTest()
        document.put_section(tests.with_item(request.slot, test.model_copy(update=fields)))
        return request.slot.id

    return apply


@handler
def run_clash_test(host: IfcHost, request: RunClashTest) -> Callable[[], RunOutcome]:
    """Return an edit that runs the test `request.test` and stores its results."""
    from nwd_host.ifc.clash.runner import run_test

    document = host.document
    test = document.get_section(ClashTests).get_content(request.test)
    if test.type == "custom":
        raise NwdError(
            "UNSUPPORTED", "The IFC host cannot run a custom clash test (type='custom').", "Give it another type."
        )
    a = document.refs_to_keys(test.a.items) if request.a is None else request.a
    b = document.refs_to_keys(test.b.items) if request.b is None else request.b

    def apply() -> RunOutcome:
        run = run_test(document, request.test, test, a, b)
        input_hash = _hash_inputs(document, test)
        _put_test(document, request.test, run.test.model_copy(update={"basis": input_hash}))
        return run.outcome.model_copy(update={"same_inputs": input_hash == test.basis})

    return apply


@handler
def edit_clash_results(host: IfcHost, request: EditClashResults) -> Callable[[], None]:
    """Return an edit that changes the results and groups of the test `request.test`."""

    def apply() -> None:
        _put_test(
            host.document,
            request.test,
            results.apply_result_edits(host.document.get_section(ClashTests).get_content(request.test), request),
        )

    return apply


@handler
def store_clash_tests(host: IfcHost, request: StoreClashTests) -> None:
    """Store `request.tests` with their imported results, as one undo step."""
    document = host.document
    tests = document.get_section(ClashTests)
    for test in request.tests:
        numbers = (result.name.removeprefix("Clash") for result in test.results)
        fields = {
            "type": test.type,
            "tolerance": test.tolerance,
            "last_run": test.last_run or results.format_current_time(),
            "basis": "",
            "engine": 0,
            "named_so_far": max(
                (int(number) for number in numbers if number.isdecimal() and len(number) < 10), default=0
            ),
            "groups": test.groups,
            "results": tuple(results.to_stored_result(document, result) for result in test.results),
        }
        tests = tests.with_item(test.slot, (tests.contents.get(test.slot.id) or StoredTest()).model_copy(update=fields))
    with document.open_transaction(request.label):
        document.put_section(tests)


@handler
def locate_on_grid(host: IfcHost, request: LocateOnGrid) -> list[str] | None:
    """Return the name of the grid intersection nearest to each of `request.points`; None without a grid."""
    from nwd_host.ifc.clash.grids import find_nearest_intersections

    return find_nearest_intersections(host.document.models, request.points)


def _put_test(document: IfcDocument, test_id: SavedId, test: StoredTest) -> None:
    document.put_section(document.get_section(ClashTests).with_content(test_id, test))


def _to_stored_side(document: IfcDocument, side: ClashSide) -> StoredSide:
    items = tuple(document.keys_to_refs(side.keys))
    return StoredSide.model_construct(sets=side.sets, items=items, self_intersect=side.self_intersect)


def _describe_side(document: IfcDocument, side: StoredSide) -> SideInfo:
    keys = document.refs_to_keys(side.items)
    sets = tuple(set_id for set_id in side.sets if set_id in document.get_section(Sets).entries)
    return SideInfo(
        sets=sets,
        keys=tuple(keys[:SIDE_PREVIEW_COUNT]),
        self_intersect=side.self_intersect,
        key_count=len(keys),
        lost_sets=len(side.sets) - len(sets),
    )


def _get_test_state(document: IfcDocument, test: StoredTest) -> TestState:
    if not test.last_run:
        return "never_run"
    is_report = not test.basis and test.a == StoredSide()
    is_current = is_report or (test.engine == IFC_ENGINE and test.basis == _hash_inputs(document, test))
    return "current" if is_current else "outdated"


def _hash_inputs(document: IfcDocument, test: StoredTest) -> str:
    sets = document.get_section(Sets)
    set_ids = list(dict.fromkeys((*test.a.sets, *test.b.sets)))
    for set_id in set_ids:
        nested_ids = (
            sets.contents[set_id].in_sets
            if set_id in sets.contents
            else [entry.id for entry in sets.list_descendants(set_id)]
        )
        set_ids += [nested_id for nested_id in nested_ids if nested_id not in set_ids]
    models = [(model.id, model.version.content_hash) for model in document.models]
    definition = (test.type, test.tolerance, test.a, test.b, [sets.contents.get(set_id) for set_id in set_ids])
    return hashlib.sha256(to_json((models, definition))).hexdigest()[:32]
