"""A clash test's definition as a `clashtest` node."""

from collections.abc import Callable, Sequence
from typing import get_args

from nwd_gateway.features.clash.results.notes import IgnoreRules, TestNote, parse_note
from nwd_gateway.features.navisworks_xml.locators import LocatorCodec, LocatorScope
from nwd_gateway.formats.navisworks_xml.nodes import NodeReader, UnsupportedItemError, add_node
from nwd_gateway.formats.xml_files import Node
from nwd_gateway.model.saved_items import paths
from nwd_host.contract.clash import ClashSide, ClashTest, ClashType, SaveClashTest, SideInfo
from nwd_host.contract.saved_items import Slot

FOLDER_ATTRIBUTE = "nwd_mcp_folder"
"""An extension, because the format has no element for a test's folder. It is written only for a test in a folder."""

LossCallback = Callable[[str], None]
"""Receives a description of each part of a test that cannot be converted."""

_SAME_FILE = "lcop_clash_adapator_for_lcodpclash_ignore_same_file"  # sic
_SAME_SET = "LcOdpClashIgnoreSameSelectionSetPlugin"
_SURFACES = 1
_TYPES: tuple[ClashType, ...] = tuple(name for name in get_args(ClashType) if name != "custom")


def read_clash_type(node: Node) -> ClashType:
    """Return the type of the test `node`, or raise UnsupportedItemError."""
    type_name = node.get("test_type", "hard")
    if (clash_type := next((name for name in _TYPES if name == type_name), None)) is None:
        raise UnsupportedItemError(f"a test of the type {type_name[:40]!r} cannot be made")
    return clash_type


def read_clash_test(
    reader: NodeReader,
    node: Node,
    slot: Slot,
    existing: ClashTest | None,
    locators: LocatorCodec,
    record_loss: LossCallback,
) -> SaveClashTest:
    """Return the edit that saves the test `node` in `slot`. `locators` resolves its sides and rules.

    `existing`, the test being replaced, keeps its ignore rules and every setting that `node` omits.
    """
    if (tolerance := reader.read_number(node, "tolerance", 0) * reader.get_meters_per_unit(node)) < 0:
        raise reader.build_error(node, "a negative tolerance")
    a, b = (_read_side(reader, node, tag, locators, record_loss, is_new=existing is None) for tag in ("left", "right"))
    if (linkage := node.find("linkage")) is not None and linkage.get("mode", "none") != "none":
        record_loss("its link to a schedule or an animation")
    if node.find("clashresults/*") is not None:
        record_loss("its results, which nwd_import_clashes reads")
    if (node.findtext("description") or "").strip():
        record_loss("its description")
    stored_note = parse_note(TestNote, existing.note if existing else "")
    ignore = _read_rules(reader, node, stored_note.ignore, locators, record_loss)
    return SaveClashTest(
        slot=slot,
        type=read_clash_type(node),
        tolerance=existing.tolerance
        if existing and abs(existing.tolerance - tolerance) < 1e-9
        else round(tolerance, 10),
        a=a,
        b=b,
        merge_composites=reader.read_flag(node, "merge_composites") if "merge_composites" in node.attrib else None,
        note=stored_note.copy_with(ignore=ignore).to_text(),
        outdates=existing is not None and ignore != stored_note.ignore,
    )


def write_clash_test(
    node: Node,
    test: ClashTest,
    folders: Sequence[str],
    locators: LocatorCodec,
    meters_per_unit: float,
    record_loss: LossCallback,
) -> None:
    """Write `test`, which is in `folders`, into `node`, with lengths in units of `meters_per_unit` meters."""
    if test.type not in _TYPES:
        raise UnsupportedItemError("it is a custom test")
    node.attrib.update({"test_type": test.type, "status": "new"})
    node.attrib.update(
        {"tolerance": f"{test.tolerance / meters_per_unit:.10f}", "merge_composites": str(int(test.merge_composites))}
    )
    if folders:
        node.set(FOLDER_ATTRIBUTE, paths.join_path(folders))
    add_node(node, "linkage", mode="none")
    for tag, side in (("left", test.a), ("right", test.b)):
        selection = add_node(node, f"{tag}/clashselection", selfintersect=side.self_intersect, primtypes=_SURFACES)
        add_node(selection, "locator", _format_side_locator(side, locators))
    _write_rules(add_node(node, "rules"), test, locators, record_loss)


def _read_side(
    reader: NodeReader, test: Node, tag: str, locators: LocatorCodec, record_loss: LossCallback, *, is_new: bool
) -> ClashSide | None:
    node = test.find(f"{tag}/clashselection")
    try:
        if node is None:
            raise UnsupportedItemError("the file does not state it")
        scope = locators.parse_locator(node.findtext("locator") or "")
    except UnsupportedItemError as reason:
        record_loss(f"its {tag} side, which {'is left empty' if is_new else 'stays as it was'}: {reason}")
        return ClashSide() if is_new else None
    if reader.read_number(node, "primtypes", _SURFACES) != _SURFACES:
        record_loss(f"the lines and points of its {tag} side")
    default_keys = () if scope.sets else locators.roots
    return ClashSide(
        sets=scope.sets,
        keys=tuple(default_keys if scope.keys is None else scope.keys),
        self_intersect=reader.read_flag(node, "selfintersect"),
    )


def _format_side_locator(side: SideInfo, locators: LocatorCodec) -> str:
    if side.lost_sets:
        raise UnsupportedItemError("it refers to a set that was deleted")
    is_whole_model = not side.sets and len(side.keys) > 1 and sorted(side.keys) == sorted(locators.roots)
    return locators.format_locator(LocatorScope(None) if is_whole_model else LocatorScope(list(side.keys), side.sets))


def _read_rules(
    reader: NodeReader, test: Node, ignore: IgnoreRules, locators: LocatorCodec, record_loss: LossCallback
) -> IgnoreRules:
    for rule in test.iterfind("rules/rule"):
        if not reader.read_flag(rule, "enabled", default=True):
            continue
        name = rule.find("ruleparams/ruleparam/value/data/name")
        try:
            if rule.get("creator") == _SAME_FILE:
                ignore = ignore.model_copy(update={"same_file": True})
            elif rule.get("creator") == _SAME_SET and name is not None:
                sets = (*ignore.same_set, locators.resolve_rule_set(name.get("internal", "")))
                ignore = ignore.model_copy(update={"same_set": tuple(dict.fromkeys(sets))})
            else:
                raise UnsupportedItemError("only Clash Detective's window can make it")
        except UnsupportedItemError as reason:
            record_loss(f"its rule {rule.get('name', '')[:80]!r}: {reason}")
    return ignore


def _write_rules(rules: Node, test: ClashTest, locators: LocatorCodec, record_loss: LossCallback) -> None:
    note = parse_note(TestNote, test.note)
    if note.ignore.same_file:
        add_node(add_node(rules, "rule", name="Items in same file", enabled=1, creator=_SAME_FILE), "ruleparams")
    for names in filter(None, map(locators.get_set_names, note.ignore.same_set)):
        display_name = "->".join(names)
        rule = add_node(rules, "rule", name=f"Items both in {display_name}", enabled=1, creator=_SAME_SET)
        data = add_node(add_node(rule, "ruleparams/ruleparam", specific_data=0), "value/data", type="name")
        add_node(data, "name", display_name, internal="\n".join(names))
    unsupported_rules = [
        *(["ignore same_assembly"] if note.ignore.same_assembly else []),
        *(
            f"ignore set:{paths.join_path(names)}"
            for names in filter(None, map(locators.get_set_names, note.ignore.sets))
        ),
        *(rule.name for rule in note.rules),
        *test.native_rules,
    ]
    for name in unsupported_rules:
        record_loss(f"its rule {name!r}")
