"""Importing a Navisworks XML file as one undo step."""

import copy
from collections import Counter
from dataclasses import field
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash import snapshot_capture
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.reviews.review_edits import subtract_comments
from nwd_gateway.features.navisworks_xml import clash_tests, searches, viewpoints
from nwd_gateway.features.navisworks_xml.locators import LocatorCodec
from nwd_gateway.features.navisworks_xml.losses import ConversionLoss, LossSummary, summarize_losses
from nwd_gateway.features.navisworks_xml.tree_placement import TreePlacer
from nwd_gateway.features.sets.evaluator import SetEvaluator
from nwd_gateway.features.sets.native_engine import get_unsupported_reason
from nwd_gateway.features.views.viewpoints import read_viewpoints
from nwd_gateway.formats.navisworks_xml.nodes import NodeReader, UnsupportedItemError, add_node
from nwd_gateway.formats.xml_files import Node, get_local_name, parse_xml
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_gateway.model.saved_items import paths
from nwd_gateway.model.saved_items.tree import SavedItems
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import ClashTest, ReadClashTests
from nwd_host.contract.saved_items import SavedId, SavedKind, Slot
from nwd_host.contract.sets import NativeSearch, RunSearch, SaveSet, SetContent
from nwd_host.contract.views import SaveViewpoint

ITEM_LIMIT = 10_000
_ITEM_TAGS = ("selectionset", "view", "clashtest", "viewfolder", "animation")
_SECTIONS = ("selectionsets", "findspec", "viewpoints", "batchtest")


class XmlImport(Result):
    imported: dict[str, int]
    losses: LossSummary = field(metadata=INLINE)
    dry_run: bool = False
    snapshot: str | None = None
    undo: UndoStep | None = field(default=None, metadata=INLINE)


class _PendingSet(NamedTuple):
    """A set whose scope is not yet resolved."""

    node: Node
    slot: Slot
    search: NativeSearch
    edit_index: int


def import_navisworks_xml(model: Model, path: Path, *, overwrite: bool, dry_run: bool) -> XmlImport:
    """Add the sets, viewpoints and clash tests at `path` to `model`, unless `dry_run` is set.

    `overwrite` allows replacing an item of the same path. A replaced test's results are snapshotted first.
    """
    root = _parse_exchange_file(path)
    importer = _Importer(model, NodeReader(path.name), overwrite=overwrite)
    importer.read_sets(root)
    importer.read_viewpoints(root)
    importer.read_clash_tests(root)
    importer.losses += [
        ConversionLoss(str(child.tag), "", False, "this part is not read")
        for child in root
        if child.tag not in _SECTIONS
    ]

    edits = [edit for placer in importer.placers.values() for edit in placer.edits]
    counts = sum((placer.counts for placer in importer.placers.values()), Counter[str]())
    snapshot = undo = None
    if edits and not dry_run:
        results = [loader.load_test_results(model, test) for test in importer.replaced_tests]
        snapshot = snapshot_capture.take_snapshot(model, results, "before import")
        undo = model.apply_edits(f"Import {path.name}", edits).undo
    losses = summarize_losses(importer.losses)
    return XmlImport(imported=dict(counts), losses=losses, dry_run=dry_run, snapshot=snapshot, undo=undo)


def _parse_exchange_file(path: Path) -> Node:
    root = parse_xml(path.read_bytes(), path.name)
    for node in root.iter("{*}*"):
        node.tag = get_local_name(node)
    if root.tag != "exchange" or not any(child.tag in _SECTIONS for child in root):
        message = f"{path.name} holds no Navisworks search sets, viewpoints or clash tests."
        raise NwdError("INVALID_FILE", message, "Export them from Navisworks' Output tab.")
    if sum(1 for _ in root.iter(*_ITEM_TAGS)) > ITEM_LIMIT:
        raise NwdError("INVALID_FILE", f"{path.name} holds more than {ITEM_LIMIT:,} items.", "Split it.")
    # "Export current search" writes a search that has no enclosing set.
    for findspec in root.findall("findspec"):
        add_node(root, "selectionsets/selectionset", name=path.stem).append(copy.deepcopy(findspec))
    return root


class _Importer:
    def __init__(self, model: Model, reader: NodeReader, *, overwrite: bool) -> None:
        self.losses: list[ConversionLoss] = []
        self.placers: dict[SavedKind, TreePlacer] = {}
        self.replaced_tests: list[ClashTest] = []
        self._model = model
        self._reader = reader
        self._overwrite = overwrite

    def read_sets(self, root: Node) -> None:
        placer = self._get_placer("set")
        pending_sets: list[_PendingSet] = []
        for section in root.xpath("selectionsets | batchtest/selectionsets"):
            for node, parent in placer.iter_items(section, "selectionset"):
                with placer.skip_if_unsupported(node, parent):
                    if (findspec := node.find("findspec")) is None:
                        raise UnsupportedItemError("it has no search")
                    search = searches.read_search(self._reader, findspec)
                    slot = placer.allocate_slot(node, parent)
                    pending_sets.append(_PendingSet(node, slot, search, len(placer.edits)))
                    placer.add_edit(slot, SaveSet(slot=slot, content=SetContent(search=search, keys=[])))

        # A scope may name a set that comes later in the file, so scopes are resolved after every set has its slot.
        evaluator = SetEvaluator(self._model, placer.tree)
        for pending in pending_sets:
            evaluator.register_planned_scope(pending.slot.id, ())
        for pending in pending_sets:
            node, slot, search = pending.node, pending.slot, pending.search
            record_loss = partial(placer.record_loss, node, slot.parent)
            if node.find("comments/comment") is not None:
                record_loss("its comments")
            if not self._model.has_primitive(RunSearch) and (reason := get_unsupported_reason(search)):
                record_loss(f"it is kept, but {reason}")
            try:
                if not (locator := node.findtext("findspec/locator", "/").strip("\r\n")).strip():
                    raise UnsupportedItemError("its locator is empty")
                scope = self._locators.parse_locator(locator)
                if not evaluator.register_planned_scope(slot.id, scope.sets):
                    raise UnsupportedItemError("it would search in itself")
            except UnsupportedItemError as problem:
                record_loss(f"where it searches, so it finds nothing: {problem}")
                continue
            edit = SaveSet(slot=slot, content=SetContent(search=search, keys=scope.keys, in_sets=scope.sets))
            if scope.sets:
                placer.edits.append(edit)
            else:
                placer.edits[pending.edit_index] = edit

    def read_viewpoints(self, root: Node) -> None:
        for section in root.iterfind("viewpoints"):
            placer = self._get_placer("viewpoint")
            for node, parent in placer.iter_items(section, "view"):
                with placer.skip_if_unsupported(node, parent):
                    view = viewpoints.read_view_node(self._reader, node)
                    slot = placer.allocate_slot(node, parent)
                    # The format has no hidden items or colors, so a replaced viewpoint keeps its own.
                    if not placer.is_new(slot) and (existing := read_viewpoints(self._model, [slot.id])[0]):
                        comments = [*existing.comments, *subtract_comments(existing.comments, view.comments)]
                        view = view.model_copy(
                            update={"hidden": existing.hidden, "paints": existing.paints, "comments": comments}
                        )
                    placer.add_edit(slot, SaveViewpoint(slot=slot, view=view))
                    if node.find("redlines/*") is not None:
                        placer.record_loss(node, parent, "its redlines")

    def read_clash_tests(self, root: Node) -> None:
        for section in root.iterfind("batchtest/clashtests"):
            if not self._model.has_primitive(ReadClashTests):
                reason = f"{self._model.connection.host.product} has no Clash Detective"
                self.losses += [ConversionLoss("clash_test", child.get("name", ""), False, reason) for child in section]
                continue
            placer = self._get_placer("clash_test")
            existing: dict[SavedId, ClashTest] = {test.id: test for test in loader.read_tests(self._model)}
            for node, enclosing_folder in placer.iter_items(section, "clashtest"):
                folder_names = paths.split_path(node.get(clash_tests.FOLDER_ATTRIBUTE, ""))
                parent = placer.ensure_folder(folder_names) if folder_names else enclosing_folder
                with placer.skip_if_unsupported(node, parent):
                    clash_tests.read_clash_type(node)
                    slot = placer.allocate_slot(node, parent)
                    replaced, record_loss = existing.get(slot.id), partial(placer.record_loss, node, parent)
                    placer.add_edit(
                        slot,
                        clash_tests.read_clash_test(self._reader, node, slot, replaced, self._locators, record_loss),
                    )
                    self.replaced_tests += [replaced] if replaced else []

    @cached_property
    def _locators(self) -> LocatorCodec:
        return LocatorCodec(self._get_placer("set").tree, self._model.document.models)

    def _get_placer(self, kind: SavedKind) -> TreePlacer:
        if kind not in self.placers:
            self.placers[kind] = TreePlacer(
                SavedItems.from_model(self._model, kind), self.losses, overwrite=self._overwrite
            )
        return self.placers[kind]
