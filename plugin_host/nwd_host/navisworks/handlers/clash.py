"""Clash Detective. The loops over results are in bundle/Clash, which is compiled only for Manage."""

from collections import Counter, deque
from collections.abc import Callable
from functools import reduce
from typing import Any, get_args

import NwdMcp
from Autodesk.Navisworks.Api import PrimitiveTypes
from System import Array, Int32, String

from nwd_host.contract.clash import (
    SIDE_PREVIEW_COUNT,
    ClashGroup,
    ClashSide,
    ClashTest,
    ClashType,
    EditClashResults,
    ReadClashResults,
    ReadClashSide,
    ReadClashTests,
    ResultEdit,
    RunClashTest,
    RunOutcome,
    SaveClashTest,
    SideInfo,
    SideSlice,
    TestState,
    build_missing_result_error,
)
from nwd_host.contract.saved_items import SavedId, Slot, build_missing_item_error
from nwd_host.navisworks import loops
from nwd_host.navisworks.adapter import NavisworksAdapter
from nwd_host.navisworks.replies import copy_reply
from nwd_host.navisworks.saved_trees import SavedTree
from nwd_host.server.adapter import RawJson, handler
from nwd_host.server.sliced_work import Sliced

_TYPES: dict[str, ClashType] = {name.title().replace("_", ""): name for name in get_args(ClashType)}
_STATES: dict[str, TestState] = {"Complete": "current", "Partial": "partial"}
_CHANGES_PER_CALL = 500
_KEYS_PER_SLICE = 50_000
_LAST_YEAR_WITHOUT_FOLDER_RUNS = 2025


class _EditCounts(Counter[SavedId]):
    """The number of edits of each test, by which a copy detects that it is stale."""


def watch_clash_tests(host: NavisworksAdapter, document: Any) -> None:
    """Classify changes to the clash tests of `document` as changes of saved items."""
    if hasattr(NwdMcp, "ClashReader"):
        host.changes.classify_event(
            _import_clash_api().DocumentClash.ClashInstance(document).TestsData.Changed, saved_items=True
        )


@handler
def read_clash_tests(host: NavisworksAdapter, request: ReadClashTests) -> Sliced[list[ClashTest]]:
    """Return the tests `request.ids`, or all tests if that is None."""
    tree = SavedTree(host, "clash_test")
    if request.ids is None:
        handles = ((entry.id, test) for entry, test in (yield from tree.scan()) if not entry.is_folder)
    else:
        handles = ((test_id, _find_test(tree, test_id)) for test_id in request.ids)
    tests = []
    for test_id, test in handles:
        tests.append(_describe_test(host, test_id, test))
        yield
    return tests


@handler
def read_clash_side(host: NavisworksAdapter, request: ReadClashSide) -> SideSlice:
    """Return one slice, from `request.start`, of the keys on one side of `request.test`."""
    test = _find_test(SavedTree(host, "clash_test"), request.test)
    items = (test.SelectionA if request.side == "a" else test.SelectionB).Selection.ExplicitSelection
    keys = list(NwdMcp.ClashReader(host.document).ReadKeys(items, request.start, _KEYS_PER_SLICE))
    return SideSlice(keys=keys, more=request.start + len(keys) < items.Count)


@handler
def read_clash_results(host: NavisworksAdapter, request: ReadClashResults) -> RawJson:
    """Return the results of `request.tests` from `request.start`, as many as fit in one time slice."""
    tree, reader = SavedTree(host, "clash_test"), NwdMcp.ClashReader(host.document)
    reader.WithElements = request.with_elements
    slices: list[bytes] = []
    for test_id in request.tests:
        start = Array[Int32](() if slices else request.start)
        slices.append(copy_reply(reader.ReadResults(_find_test(tree, test_id), start)).text)
        if reader.IsFinished:
            break
    return RawJson(b"[%b]" % b",".join(slices))


@handler
def save_clash_test(host: NavisworksAdapter, request: SaveClashTest) -> Sliced[Callable[[], SavedId]]:
    """Prepare to create or edit the test at `request.slot`.

    An edit replaces the test with a full copy: TestsEditTestFromCopy is reported to reset its results.
    """
    tree, api = SavedTree(host, "clash_test"), _import_clash_api()
    items = []
    for side in (request.a, request.b):
        items.append(side and (yield from loops.resolve_items(host, side.keys)))
    test_copy = _TestCopy(host, tree, request.slot.id)
    if tree.lookup(request.slot.id) is not None:
        yield from test_copy.prepare()

    def apply() -> SavedId:
        if tree.lookup(request.slot.id) is None:
            test = api.ClashTest()
            test.MergeComposites = True
            test.SelectionA.PrimitiveTypes = test.SelectionB.PrimitiveTypes = PrimitiveTypes.Triangles
        else:
            test = test_copy.take_copy()
        if request.type:
            test.TestType = getattr(api.ClashTestType, request.type.title().replace("_", ""))
        if request.merge_composites is not None:
            test.MergeComposites = request.merge_composites
        if request.tolerance is not None:
            test.Tolerance = request.tolerance / host.meters_per_unit
        for target, side, side_items in zip(
            (test.SelectionA, test.SelectionB), (request.a, request.b), items, strict=True
        ):
            if side:
                _assign_side(host, target, side, side_items)
        if request.note is not None:
            NwdMcp.ClashItems.SetNote(host.document, test.Comments, request.note)
        is_redefined = request.outdates or request.type or request.a or request.b or request.tolerance is not None
        if is_redefined and test.LastRun is not None:
            test.Status = api.ClashTestStatus.Old
        return tree.save(request.slot, test)

    return apply


@handler
def run_clash_test(host: NavisworksAdapter, request: RunClashTest) -> Sliced[Callable[[], RunOutcome]]:
    """Prepare to run `request.test` without its disabled rules, which the runner is reported to apply.

    A result's derived id depends on its point, which a run can move. Committing a copy stores the ids as Guids.
    """
    tree = SavedTree(host, "clash_test")
    test, test_copy = _find_test(tree, request.test), _TestCopy(host, tree, request.test)
    rules = test.IgnoreRules.CreateCopy()
    disabled_indexes = [index for index, rule in enumerate(rules) if not rule.IsEnabled]
    yield from test_copy.prepare()

    def apply() -> RunOutcome:
        copy = test_copy.take_copy()
        for index in reversed(disabled_indexes):
            copy.IgnoreRules.RemoveAt(index)
        test_copy.commit(copy)
        _run_in_root(host, tree, request.test)
        test_copy.editor.AssignsRandomGuids = True
        copy = test_copy.take_copy()
        copy.IgnoreRules.CopyFrom(rules)
        test_copy.commit(copy)
        return RunOutcome()

    return apply


@handler
def edit_clash_results(host: NavisworksAdapter, request: EditClashResults) -> Sliced[Callable[[], None]]:
    """Prepare to apply the groups, edits and removals of `request` to the results of `request.test`."""
    tree = SavedTree(host, "clash_test")
    test_copy = _TestCopy(host, tree, request.test, request.user)
    editor = test_copy.editor
    for changes in (request.groups, request.edits):
        for start in range(0, len(changes), _CHANGES_PER_CALL):
            batch = changes[start : start + _CHANGES_PER_CALL]
            editor.AddChanges(
                Array[String]([text for change in batch for text in _encode_fields(change, request.user)])
            )
            yield
    editor.SetRemovedIds(",".join(request.remove))
    yield from test_copy.prepare(force_copy=request.test_note is not None)

    def apply() -> None:
        if editor.Copy is not None or test_copy.is_stale:
            test = test_copy.take_copy()
            if request.test_note is not None:
                NwdMcp.ClashItems.SetNote(host.document, test.Comments, request.test_note)
            test_copy.commit(test)
        if editor.HasReviewsInPlace:
            host.state.get(_EditCounts)[request.test] += 1
            editor.ReviewInPlace(_find_test(tree, request.test))

    return apply


class _TestCopy:
    """A detached copy of one test, built in slices before the transaction opens."""

    def __init__(self, host: NavisworksAdapter, tree: SavedTree, test_id: SavedId, user: str = "") -> None:
        self.editor = NwdMcp.ClashEditor(host.document, user)
        self._tree, self._test_id = tree, test_id
        self._edit_counts = host.state.get(_EditCounts)
        self._edit_count: int | None = None

    @property
    def is_stale(self) -> bool:
        """Whether it is unprepared, or an earlier edit of the same batch has changed the test since."""
        return self._edit_count != self._edit_counts[self._test_id]

    def prepare(self, *, force_copy: bool = True) -> Sliced[None]:
        """Build the copy in slices. Without `force_copy`, it is skipped if every change can be made in place."""
        self._edit_count = self._edit_counts[self._test_id]
        self.editor.Begin(_find_test(self._tree, self._test_id), force_copy)
        while self.editor.Advance():
            yield
        if unknown_id := self.editor.UnknownId:
            raise build_missing_result_error(unknown_id)
        yield

    def take_copy(self) -> Any:
        """Return the copy, which the caller must commit."""
        if self.is_stale:
            deque(self.prepare(), maxlen=0)
        self._edit_counts[self._test_id] += 1
        return self.editor.Copy

    def commit(self, copy: Any) -> None:
        """Replace the test by `copy`."""
        self._tree.save(Slot(id=self._test_id, name=copy.DisplayName or ""), copy)


def _run_in_root(host: NavisworksAdapter, tree: SavedTree, test_id: SavedId) -> None:
    """Run the test `test_id`, from the root folder if necessary: up to 2025 TestsRunTest throws in any other."""
    host.state.get(_EditCounts)[test_id] += 1
    item, path = _find_test(tree, test_id), list[int]()
    if host.year > _LAST_YEAR_WITHOUT_FOLDER_RUNS or item.Parent.Parent is None:
        tree.part.TestsRunTest(item)
        return
    while (parent := item.Parent) is not None:
        path.insert(0, parent.Children.IndexOf(item))
        item = parent

    def get_folder() -> Any:
        return reduce(lambda folder, index: folder.Children[index], path[:-1], tree.root)

    root_index = tree.root.Children.Count
    tree.part.TestsMove(get_folder(), path[-1], tree.root, root_index)
    tree.part.TestsRunTest(tree.root.Children[root_index])
    tree.part.TestsMove(tree.root, root_index, get_folder(), path[-1])


def _import_clash_api() -> Any:
    from Autodesk.Navisworks.Api import Clash

    return Clash


def _find_test(tree: SavedTree, saved_id: SavedId) -> Any:
    if not isinstance(test := tree.find(saved_id), _import_clash_api().ClashTest):
        raise build_missing_item_error("clash_test", saved_id)
    return test


def _describe_test(host: NavisworksAdapter, test_id: SavedId, test: Any) -> ClashTest:
    last_run = NwdMcp.ClashItems.FormatTime(test.LastRun)
    return ClashTest(
        id=test_id,
        name=test.DisplayName or "",
        type=_TYPES.get(str(test.TestType), "custom"),
        tolerance=round(test.Tolerance * host.meters_per_unit, 9),
        a=_describe_side(host, test.SelectionA),
        b=_describe_side(host, test.SelectionB),
        state=_STATES.get(str(test.Status), "outdated" if last_run else "never_run"),
        last_run=last_run,
        native_rules=tuple(rule.DisplayName for rule in test.IgnoreRules if rule.IsEnabled),
        note=NwdMcp.ClashItems.GetNote(test.Comments),
        merge_composites=test.MergeComposites,
    )


def _describe_side(host: NavisworksAdapter, side: Any) -> SideInfo:
    sets, selection = SavedTree(host, "set"), side.Selection
    targets = [sets.part.ResolveSelectionSource(source) for source in selection.SelectionSources]
    items = selection.ExplicitSelection
    return SideInfo(
        sets=tuple(sets.get_id(target) for target in targets if target is not None),
        keys=tuple(NwdMcp.ClashReader(host.document).ReadKeys(items, 0, SIDE_PREVIEW_COUNT)),
        self_intersect=side.SelfIntersect,
        key_count=items.Count,
        lost_sets=sum(target is None for target in targets),
    )


def _assign_side(host: NavisworksAdapter, target: Any, side: ClashSide, items: Any) -> None:
    sets = SavedTree(host, "set")
    target.Selection.Clear()
    if side.keys:
        target.Selection.CopyFrom(items)
    for set_id in side.sets:
        target.Selection.SelectionSources.Add(sets.part.CreateSelectionSource(sets.find(set_id)))
    target.SelfIntersect = side.self_intersect


def _encode_fields(change: ResultEdit | ClashGroup, user: str) -> list[str]:
    """Return the alternating names and values of `change`, as `ClashEditor.AddChanges` takes them."""
    if isinstance(change, ClashGroup):
        fields, comments = ["group_id", change.id, "name", change.name, "note", change.note], change.comments
    else:
        fields, comments = ["ids", change.ids], change.add_comments
        for name in ("status", "assignee", "priority", "note", "created", "group"):
            if (value := getattr(change, name)) is not None:
                fields += name, str(value)
    for comment in comments:
        fields += "author", comment.author or user, "comment", comment.text
    return fields
