"""Exporting search sets, viewpoints and clash tests as Navisworks XML."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import field
from functools import partial
from pathlib import Path
from typing import get_args

from lxml import etree

from nwd_gateway.core.jobs import raise_if_cancelled
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.notes import TestNote, parse_note
from nwd_gateway.features.documents.saved_item_edits import find_saved_entry
from nwd_gateway.features.navisworks_xml import clash_tests, searches, viewpoints
from nwd_gateway.features.navisworks_xml.locators import EMPTY_SCOPE, LocatorCodec, LocatorScope
from nwd_gateway.features.navisworks_xml.losses import ConversionLoss, LossSummary, summarize_losses
from nwd_gateway.features.sets.evaluator import SetEvaluator, read_stored_sets
from nwd_gateway.features.sets.translation import SearchTranslator
from nwd_gateway.features.views.viewpoints import read_viewpoints
from nwd_gateway.formats.navisworks_xml.nodes import UnsupportedItemError, add_node
from nwd_gateway.formats.xml_files import Node, sanitize_xml_text, serialize_xml
from nwd_gateway.model.index.condition_algebra import InexpressibleSearchError
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.saved_items.tree import SavedItems
from nwd_gateway.storage.user_files import write_output_atomically
from nwd_host.common.errors import NwdError
from nwd_host.contract.saved_items import SavedEntry, SavedId, SavedKind
from nwd_host.contract.sets import FilterSearch, SetContent
from nwd_host.contract.units import METERS_PER_UNIT
from nwd_host.contract.views import ReadView

_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_SCHEMA = "http://download.autodesk.com/us/navisworks/schemas/nw-exchange-12.0.xsd"
_TAGS: dict[SavedKind, str] = {"set": "selectionset", "viewpoint": "view", "clash_test": "clashtest"}


class XmlExport(Result):
    path: str
    exported: dict[str, int]
    losses: LossSummary = field(metadata=INLINE)
    note: str | None = None


def export_navisworks_xml(
    model: Model, path: Path, kind: SavedKind | None, names: Sequence[str], units: str
) -> XmlExport:
    """Write the saved items of `model` that `kind` and `names` select to `path`, with lengths in `units`."""
    if units not in METERS_PER_UNIT:
        raise NwdError(
            "INVALID_ARGUMENT",
            f"units={units[:20]!r} is not a length unit.",
            f"Use one of {', '.join(METERS_PER_UNIT)}.",
        )
    exporter = _Exporter(model, METERS_PER_UNIT[units])
    for tree, entry in (find_saved_entry(model, name, kind, exporter.trees) for name in names):
        exporter.selected_ids[tree.kind] |= {member.id for member in tree.walk(entry)}
    for selected_kind in () if names else [kind] if kind else get_args(SavedKind):
        exporter.selected_ids[selected_kind] |= exporter.trees[selected_kind].by_id.keys()

    root = etree.Element("exchange", {f"{{{_XSI}}}noNamespaceSchemaLocation": _SCHEMA}, {"xsi": _XSI})
    root.attrib.update({"units": units, "filename": sanitize_xml_text(model.document.title), "filepath": ""})
    parent = root
    if exporter.selected_ids["clash_test"]:
        parent = add_node(root, "batchtest", name=path.stem, internal_name=path.stem, units=units)
        exporter.write_clash_tests(add_node(parent, "clashtests"))
    if exporter.selected_ids["set"]:
        exporter.write_sets(add_node(parent, "selectionsets"))
    if exporter.selected_ids["viewpoint"]:
        exporter.write_viewpoints(add_node(root, "viewpoints"))

    if not exporter.counts:
        reasons = "".join(f" {loss.path!r}: {loss.description}." for loss in exporter.losses[:5])
        message = f"No selected item can be stored in this format, and no file was written.{reasons}"
        raise NwdError("NOT_FOUND", message, "It holds search sets, viewpoints and clash tests.")
    with write_output_atomically(path) as temporary_path:
        temporary_path.write_bytes(serialize_xml(root))
    note = "Navisworks takes one kind from a file: export each by itself, with kind." if len(root) > 1 else None
    return XmlExport(
        path=str(path), exported=dict(exporter.counts), losses=summarize_losses(exporter.losses), note=note
    )


class _Exporter:
    def __init__(self, model: Model, meters_per_unit: float) -> None:
        self.trees: dict[SavedKind, SavedItems] = {kind: SavedItems.from_model(model, kind) for kind in _TAGS}
        self.selected_ids: dict[SavedKind, set[SavedId]] = {kind: set() for kind in _TAGS}
        self.losses: list[ConversionLoss] = []
        self.counts: Counter[str] = Counter()
        self._model = model
        self._meters_per_unit = meters_per_unit
        self._locators = LocatorCodec(self.trees["set"], model.document.models)

    def write_clash_tests(self, section: Node) -> None:
        """Write the selected tests into `section`, and select the sets that they refer to."""
        tree = self.trees["clash_test"]
        for test in loader.read_tests(self._model):
            if test.id in self.selected_ids["clash_test"]:
                entry = tree.by_id[test.id]
                write = partial(
                    clash_tests.write_clash_test,
                    test=test,
                    folders=tree.get_path_names(entry)[:-1],
                    locators=self._locators,
                    meters_per_unit=self._meters_per_unit,
                    record_loss=partial(self._record_partial_loss, tree, entry),
                )
                if self._write_item(section, tree, entry, write):
                    self._require_sets([*test.a.sets, *test.b.sets, *parse_note(TestNote, test.note).ignore.same_set])

    def write_sets(self, section: Node) -> None:
        """Write the selected sets, and the sets that they search in, into `section`."""
        tree = self.trees["set"]
        contents: dict[SavedId, SetContent] = {}
        while ids := [
            set_id for set_id in self.selected_ids["set"] - contents.keys() if not tree.by_id[set_id].is_folder
        ]:
            contents |= {saved_id: stored.content for saved_id, stored in read_stored_sets(self._model, ids).items()}
            self._require_sets([scope_id for set_id in ids for scope_id in contents[set_id].in_sets])
        evaluator = SetEvaluator(self._model, tree)
        translator = SearchTranslator(evaluator)

        def write_set(entry: SavedEntry, node: Node) -> None:
            content = contents[entry.id]
            if (search := content.search) is None:
                raise UnsupportedItemError("the format holds no selection sets, only searches")
            # Readers take an empty locator for the whole model.
            locator = self._locators.format_locator(LocatorScope(content.keys, content.in_sets)) or EMPTY_SCOPE
            if isinstance(search, FilterSearch):
                try:
                    search = translator.translate(search, content, evaluator.run_filter_search(search, content).items)
                except InexpressibleSearchError as reason:
                    raise UnsupportedItemError(str(reason)) from None
            searches.write_search(node, search, locator, self._meters_per_unit)
            if locator == EMPTY_SCOPE:
                self._record_partial_loss(tree, entry, "its scope, which is empty: it names a set that does not exist")

        self._write_tree(section, tree, write_set)

    def write_viewpoints(self, section: Node) -> None:
        """Write the selected viewpoints into `section`."""
        tree = self.trees["viewpoint"]
        ids = [entry.id for entry in tree.list_leaves() if entry.id in self.selected_ids["viewpoint"]]
        views = dict(zip(ids, read_viewpoints(self._model, ids), strict=True))
        world_up = self._model.call(ReadView()).world_up

        def write_viewpoint(entry: SavedEntry, node: Node) -> None:
            if (view := views[entry.id]) is None:
                raise UnsupportedItemError("it is no viewpoint")
            viewpoints.write_view_node(node, view, world_up, self._meters_per_unit)
            if view.hidden or view.paints:
                self._record_partial_loss(tree, entry, "its hidden items and colours")

        self._write_tree(section, tree, write_viewpoint)

    def _require_sets(self, ids: Sequence[SavedId]) -> None:
        tree = self.trees["set"]
        for set_id in filter(tree.by_id.__contains__, ids):
            self.selected_ids["set"].update(entry.id for entry in tree.walk(tree.by_id[set_id]))

    def _write_tree(self, section: Node, tree: SavedItems, write: Callable[[SavedEntry, Node], None]) -> None:
        """Write the selected entries in tree order, inside their ancestor folders."""
        nodes: dict[SavedId | None, Node] = {None: section}

        def ensure_folder_node(saved_id: SavedId | None) -> Node:
            if saved_id is not None and saved_id not in nodes:
                entry = tree.by_id[saved_id]
                nodes[saved_id] = add_node(
                    ensure_folder_node(entry.parent), "viewfolder", name=entry.name, guid=entry.id
                )
            return nodes[saved_id]

        for entry in tree.walk():
            if entry.id in self.selected_ids[tree.kind]:
                if entry.is_folder:
                    ensure_folder_node(entry.id)
                else:
                    self._write_item(ensure_folder_node(entry.parent), tree, entry, partial(write, entry))

    def _write_item(self, parent: Node, tree: SavedItems, entry: SavedEntry, write: Callable[[Node], None]) -> bool:
        raise_if_cancelled()
        node = add_node(parent, _TAGS[tree.kind], name=entry.name, guid=entry.id)
        try:
            write(node)
        except UnsupportedItemError as reason:
            parent.remove(node)
            self.losses.append(ConversionLoss(tree.kind, tree.get_path(entry), False, str(reason)))
            return False
        self.counts[f"{tree.kind}s"] += 1
        return True

    def _record_partial_loss(self, tree: SavedItems, entry: SavedEntry, part: str) -> None:
        self.losses.append(ConversionLoss(tree.kind, tree.get_path(entry), True, part))
