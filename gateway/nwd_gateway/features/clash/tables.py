"""Tests and clashes as tables, for replies and for SQL."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import field
from datetime import datetime
from functools import partial
from itertools import groupby
from operator import attrgetter

from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.definitions.sides import SIDE_NAMES, SideResolver
from nwd_gateway.features.clash.groups.group_table import build_group_table
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.arguments import ClashFilter
from nwd_gateway.features.clash.results.clash_filter import FilterNotes, filter_clashes
from nwd_gateway.features.clash.results.elements import ELEMENT_FIELDS, read_element_column
from nwd_gateway.features.clash.results.kinds import classify_clashes_by_id
from nwd_gateway.features.clash.results.name_lists import OutdatedTests, describe_outdated_tests
from nwd_gateway.features.clash.results.notes import TestNote, parse_note
from nwd_gateway.features.clash.results.partition import get_current_partition
from nwd_gateway.features.clash.results.records import (
    Clash,
    ResultSet,
    count_statuses,
    flatten_clashes,
    parse_time,
    shorten_id,
)
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.values import round_conversion_error
from nwd_gateway.model.items.item_table import to_json_cells
from nwd_gateway.model.sql_table import SqlTable
from nwd_host.contract.clash import STATUSES, Status
from nwd_host.contract.keys import Key

CellReader = Callable[[Clash], object]

_TEST_COLUMNS = ("name", "type", "tolerance", "a", "b", "ignore", "rules", "outdated", "last_run", "groups", "total")
_OPTIONAL_COLUMNS = ("overlap_volume", "room", "priority", "due", "not_tested", "comments")
"""Listed only if they are requested, or a clash has a value."""
_FIELD_COLUMNS = ("level", "grid", "room", "assignee", "priority", "due", "not_tested")
_SQL_TYPES: dict[str, type] = dict.fromkeys(("distance", "overlap_volume", "x", "y", "z"), float) | {
    "priority": int,
    "issue": int,
}


class ClashTestPage(Result):
    """A page of tests."""

    table: TablePage = field(metadata=INLINE)
    units: str


class ClashPage(Result):
    """A page of clashes with `units`, or of groups with `ungrouped`. The counts cover all pages."""

    table: TablePage = field(metadata=INLINE)
    units: dict[str, str] | None = None
    ungrouped: int | None = None
    notes: FilterNotes = field(metadata=INLINE)
    counts: dict[Status, int]
    outdated: OutdatedTests = field(metadata=INLINE)


def list_tests(model: Model, page: Page) -> ClashTestPage:
    """Return `page` of the tests in `model`, with their definitions and counts."""
    paths, resolver = loader.find_tests(model), SideResolver(model)
    tests = loader.describe_tests(model, dict(list(paths.items())[page.get_slice(len(paths))]))
    rows = []
    for test, stored in zip(tests, loader.read_without_elements(model, tests), strict=True):
        counts = Counter(result.status for result in stored.results)
        criteria = (test.name, test.type, round_conversion_error(test.tolerance))
        sides = (resolver.describe_side(test.a), resolver.describe_side(test.b))
        rules = (resolver.describe_ignored(test), [rule.name for rule in parse_note(TestNote, test.note).rules])
        state = (test.state != "current", test.last_run or None, len(stored.groups), len(stored.results))
        rows.append((*criteria, *sides, *rules, *state, *(counts[status] for status in STATUSES)))
    return ClashTestPage(table=page.build_table((*_TEST_COLUMNS, *STATUSES), rows, len(paths)), units="m")


def list_clashes(
    model: Model,
    test: str | None,
    clash_filter: ClashFilter,
    page: Page,
    extra_columns: Sequence[str],
    *,
    as_groups: bool,
) -> ClashPage:
    """Return `page` of the clashes of `test`, or of all tests, that satisfy `clash_filter`.

    `extra_columns` are added for both elements. With `as_groups` the rows are the groups of those clashes.
    """
    result_sets = loader.load_named_results(model, [test] if test else [])
    filtered = filter_clashes(model, flatten_clashes(result_sets), clash_filter)
    clashes = filtered.clashes
    units = ungrouped_count = None
    if as_groups:
        grouped = [clash for clash in clashes if clash.group]
        partitions = [get_current_partition(list(members)) for _, members in groupby(grouped, attrgetter("test"))]
        classifications = classify_clashes_by_id(model, grouped)
        table = build_group_table(partitions, result_sets, classifications, page)
        ungrouped_count = len(clashes) - len(grouped)
    else:
        table, units = _build_clash_table(model, result_sets, clashes, page, extra_columns)
    return ClashPage(
        table=table,
        units=units,
        ungrouped=ungrouped_count,
        notes=filtered.notes,
        counts=count_statuses(clashes),
        outdated=describe_outdated_tests([entry.test.name for entry in result_sets if entry.test.state != "current"]),
    )


def build_clashes_sql_table(model: Model, name: str) -> SqlTable:
    """Return all clashes of `model` as the SQL table `name`."""
    result_sets = loader.load_named_results(model)
    clashes = flatten_clashes(result_sets)
    readers = _build_cell_readers(model, result_sets, clashes)
    del readers["point"]
    readers |= {
        **{column: partial(_get_coordinate, axis) for axis, column in enumerate("xyz")},
        "group_id": lambda clash: clash.group and shorten_id(clash.group.id),
        "created": lambda clash: (time := parse_time(clash.created)) and time.replace(tzinfo=None),
        "comments": lambda clash: "\n".join(comment.text for comment in clash.comments) or None,
    }
    types = dict.fromkeys(readers, str) | _SQL_TYPES | {"created": datetime}
    return SqlTable(types, list(zip(*(map(read, clashes) for read in readers.values()), strict=True)))


def _build_clash_table(
    model: Model, result_sets: Sequence[ResultSet], clashes: list[Clash], page: Page, extra_columns: Sequence[str]
) -> tuple[TablePage, dict[str, str]]:
    """Return the table, and the units of its columns."""
    page_clashes = clashes[page.get_slice(len(clashes))]
    readers = _build_cell_readers(model, result_sets, page_clashes)
    readers["comments"] = lambda clash: list(map(list, clash.comments))
    for name in _OPTIONAL_COLUMNS:
        if name not in extra_columns and not any(map(attrgetter(name), clashes)):
            del readers[name]
    if "overlap_volume" in extra_columns:
        from nwd_gateway.features.clash.results.separation import add_overlap_volumes

        page_clashes = add_overlap_volumes(model, page_clashes)
    columns = {name: list(map(read, page_clashes)) for name, read in readers.items()}
    units = {"distance": "m", "point": "m"} | ({"overlap_volume": "m³"} if "overlap_volume" in columns else {})
    elements = [side for clash in page_clashes for side in (clash.a, clash.b)]
    for name in extra_columns:
        if name not in (*_OPTIONAL_COLUMNS, "kind", "issue"):
            values, unit = to_json_cells(read_element_column(model, elements, name))
            columns |= {f"a_{name}": values[::2], f"b_{name}": values[1::2]}
            units |= dict.fromkeys((f"a_{name}", f"b_{name}"), unit) if unit else {}
    return page.build_table(list(columns), list(zip(*columns.values(), strict=True)), len(clashes)), units


def _build_cell_readers(
    model: Model, result_sets: Sequence[ResultSet], clashes: Sequence[Clash]
) -> dict[str, CellReader]:
    classifications = classify_clashes_by_id(model, clashes)
    test_names = {result_set.test.id: result_set.test.name for result_set in result_sets}
    readers: dict[str, CellReader] = {
        "id": lambda clash: shorten_id(clash.id),
        "name": lambda clash: clash.name,
        "test": lambda clash: test_names[clash.test],
        "status": lambda clash: clash.status,
        "group": lambda clash: clash.group and clash.group.name,
        "issue": lambda clash: clash.issue or None,
        "kind": lambda clash: classifications[clash.id].kind,
        "distance": lambda clash: _round_length(clash.distance, 4),
        "overlap_volume": lambda clash: clash.overlap_volume and float(f"{clash.overlap_volume:.4g}"),
        "point": lambda clash: [_round_length(value, 3) for value in clash.point] if clash.has_point else None,
        **{name: _make_field_reader(name) for name in _FIELD_COLUMNS},
    }
    for side in SIDE_NAMES:
        readers[f"{side}_id"] = partial(_get_item_id, model, attrgetter(f"{side}.key"))
        readers |= {f"{side}_{name}": _make_field_reader(f"{side}.{name}") for name in ELEMENT_FIELDS}
    return readers


def _get_coordinate(axis: int, clash: Clash) -> float | None:
    return clash.point[axis] if clash.has_point else None


def _round_length(value: float | None, decimals: int) -> float | None:
    return None if value is None else round_conversion_error(round(value, decimals))


def _make_field_reader(path: str) -> CellReader:
    get_value = attrgetter(path)
    return lambda clash: get_value(clash) or None


def _get_item_id(model: Model, get_key: Callable[[Clash], Key], clash: Clash) -> str | None:
    return model.get_item_id(key) if (key := get_key(clash)) else None
