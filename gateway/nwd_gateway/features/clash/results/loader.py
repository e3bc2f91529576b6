"""Conversion of a host's results to clash records with their elements and locations, cached per revision."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from nwd_gateway.features.clash.results.elements import ElementCache
from nwd_gateway.features.clash.results.factorize import factorize_elements
from nwd_gateway.features.clash.results.locations import Locator
from nwd_gateway.features.clash.results.notes import GroupNote, ResultNote, parse_note
from nwd_gateway.features.clash.results.reader import HostResults, ResultReader
from nwd_gateway.features.clash.results.records import Clash, Element, Group, ResultSet
from nwd_gateway.features.clash.results.snapshots import SnapshotCatalog
from nwd_gateway.model.index.factorize import factorize_values
from nwd_gateway.model.index.host_reader import HostReader
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.saved_items.tree import SavedItems
from nwd_host.contract.clash import ClashGroup, ClashTest, ReadClashTests
from nwd_host.contract.document import DocumentInfo
from nwd_host.contract.saved_items import SavedId
from nwd_host.contract.wire import ExpectedRevisions

_UNKNOWN_ELEMENT = Element()


class _RevisionCache:
    """The data of one set of revisions. A call uses only the cache of its own, so concurrent jobs mix nothing."""

    def __init__(self, document: DocumentInfo, previous: _RevisionCache | None) -> None:
        self.document, revisions = document, document.revisions
        if previous and (
            document.may_have_changed
            or previous.document.revisions.model_copy(update={"saved_items": revisions.saved_items}) != revisions
        ):
            previous = None
        self.elements: ElementCache = previous.elements if previous else ElementCache()
        self.locator: Locator = previous.locator if previous else Locator()
        self.catalog: SnapshotCatalog = previous.catalog if previous else SnapshotCatalog(document)
        """An element is lost only when the tree changes, so earlier snapshots are enough to describe it."""
        self.entries: SavedItems | None = None
        self.tests: dict[SavedId, ClashTest] = {}
        self.reader: ResultReader = ResultReader(previous.reader if previous else None)
        self.clashes: dict[tuple[SavedId, object], list[Clash]] = {}
        """By test id and the model that defines the levels."""


class _ClashCache:
    """A connection's most recent `_RevisionCache`."""

    latest: _RevisionCache | None = None


def read_tests(model: Model, names: Sequence[str] = ()) -> list[ClashTest]:
    """Return the tests that `names` denote, by name, path, id or folder; all tests if it is empty."""
    return describe_tests(model, find_tests(model, names))


def find_tests(model: Model, names: Sequence[str] = ()) -> dict[SavedId, str]:
    """Return the ids and paths of the tests that `names` denote in `read_tests`, without reading the tests."""
    cache = _get_cache(model)
    tree = cache.entries = cache.entries or SavedItems.from_model(model, "clash_test")
    entries = [leaf for name in names for leaf in tree.list_leaves(tree.get_entry(name, include_folders=True))]
    return {entry.id: tree.get_path(entry) for entry in (entries if names else tree.list_leaves())}


def describe_tests(model: Model, paths: Mapping[SavedId, str]) -> list[ClashTest]:
    """Return the tests whose ids are the keys of `paths`, each named by its path."""
    tests = _get_cache(model).tests
    # Even an empty request reveals that the host has no Clash Detective.
    if (unread_ids := [test_id for test_id in paths if test_id not in tests]) or not paths:
        tests |= zip(unread_ids, _create_host_reader(model).call(ReadClashTests(ids=unread_ids)), strict=True)
    return [tests[test_id].model_copy(update={"name": path}) for test_id, path in paths.items()]


def load_named_results(model: Model, names: Sequence[str] = ()) -> list[ResultSet]:
    """Return the results of the tests that `names` denote in `read_tests`. The lists are cached: do not mutate them."""
    return load_results(model, read_tests(model, names))


def load_test_results(model: Model, test: ClashTest) -> ResultSet:
    """Return the results of `test`."""
    return load_results(model, [test])[0]


def load_results(model: Model, tests: Sequence[ClashTest]) -> list[ResultSet]:
    """Return the results of each of `tests`. Elements and locations are looked up for all of them at once."""
    cache = _get_cache(model)
    host_results = cache.reader.read_results(_create_host_reader(model), [test.id for test in tests])
    # The model that defines the levels is a setting, and so not part of the revisions.
    reference = model.get_levels().reference_model_index if any(part.results for part in host_results) else None
    pairs = zip(tests, host_results, strict=True)
    if uncached := {test.id: part for test, part in pairs if (test.id, reference) not in cache.clashes}:
        cache.clashes |= {(test_id, reference): clashes for test_id, clashes in _build_clashes(model, cache, uncached)}
    return [ResultSet(test, cache.clashes[test.id, reference]) for test in tests]


def read_without_elements(model: Model, tests: Sequence[ClashTest]) -> list[HostResults]:
    """Return the results of each of `tests` as the host has them, for counting: `a` and `b` may be None."""
    return _get_cache(model).reader.read_without_elements(_create_host_reader(model), [test.id for test in tests])


def prefetch_boxes(model: Model, result_sets: Iterable[ResultSet]) -> None:
    """Read the boxes of all elements of `result_sets` in bulk, ahead of one `add_element_boxes` per test."""
    keys = {side.key for result_set in result_sets for clash in result_set.clashes for side in (clash.a, clash.b)}
    _get_cache(model).elements.get_boxed_elements(model, keys)


def add_clash_boxes(model: Model, clashes: Sequence[Clash]) -> list[Clash]:
    """Return `clashes` with the bounding box of each element that is in `model`."""
    labels, elements = factorize_elements(clashes)
    elements = add_element_boxes(model, elements)
    rows = zip(clashes, *labels.T.tolist(), strict=True)
    return [clash._replace(a=elements[a], b=elements[b]) for clash, a, b in rows]


def add_element_boxes(model: Model, elements: Sequence[Element]) -> list[Element]:
    """Return `elements` with the bounding box of each that is in `model`."""
    boxed = _get_cache(model).elements.get_boxed_elements(model, (element.key for element in elements))
    return [boxed.get(element.key, element) for element in elements]


def _get_cache(model: Model) -> _RevisionCache:
    holder, document = model.connection.caches.get(_ClashCache), model.document
    cache = holder.latest
    if (
        cache is None
        or cache.document.revisions != document.revisions
        or (document.may_have_changed and cache.document is not document)
    ):
        cache = holder.latest = _RevisionCache(document, cache)
    return cache


def _create_host_reader(model: Model) -> HostReader:
    return HostReader(model.connection, ExpectedRevisions(**dict(model.document.revisions)))


def _build_clashes(
    model: Model, cache: _RevisionCache, tests: Mapping[SavedId, HostResults]
) -> Iterator[tuple[SavedId, list[Clash]]]:
    results = [result for part in tests.values() for result in part.results]
    labels, sides = factorize_values(side for result in results for side in (result.a, result.b))
    elements = np.fromiter(cache.elements.get_elements(model, sides), object, len(sides))[labels]
    locations = cache.locator.locate_results(model, results)
    rows = zip(results, elements[::2], elements[1::2], locations.levels, locations.grids, locations.rooms, strict=True)
    has_lost_elements, empty_note = not all(isinstance(side, str) for side in sides), ResultNote()
    for test_id, part in tests.items():
        groups = {group.id: _convert_group(group) for group in part.groups}
        clashes = []
        # Keyword arguments would triple the cost of this loop.
        for result, a, b, level, grid, room in islice(rows, len(part.results)):
            note = parse_note(ResultNote, result.note) if result.note else empty_note
            head = (result.id, test_id, result.name, result.status, result.distance, result.point, a, b)
            context = (level, grid, room, groups.get(result.group), result.created)
            review = (result.assignee, result.priority or note.priority, note.due, result.comments, note.origin)
            measurement = (result.overlap_volume, result.engine, result.not_tested)
            history = (note.approved_distance, note.approved_volume, note.not_fixed, note.suspended_status)
            clashes.append(Clash._make((*head, *context, *review, *measurement, *history)))
        if has_lost_elements and not all(clash.a.key and clash.b.key for clash in clashes):
            clashes = _restore_lost_elements(cache.catalog.read_latest(test_id), clashes)
        yield test_id, clashes


def _convert_group(group: ClashGroup) -> Group:
    note = parse_note(GroupNote, group.note)
    is_automatic = not group.comments and bool(note.named) and note.named == group.name
    return Group(group.id, group.name, group.comments, is_automatic, note.issue)


def _restore_lost_elements(snapshot: ResultSet | None, clashes: list[Clash]) -> list[Clash]:
    """Take from `snapshot` the elements, or their boxes, that a host loses when their file is replaced."""
    stored = {clash.id: clash for clash in snapshot.clashes} if snapshot else {}

    def select_element(new: Element, old: Element) -> Element:
        is_same = new == _UNKNOWN_ELEMENT or (new.guid, new.source_id) == (old.guid, old.source_id)
        return old if not new.key and is_same else new

    return [
        clash._replace(a=select_element(clash.a, old.a), b=select_element(clash.b, old.b))
        if not (clash.a.key and clash.b.key) and (old := stored.get(clash.id))
        else clash
        for clash in clashes
    ]
