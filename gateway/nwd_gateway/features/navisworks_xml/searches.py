"""A search as a `findspec` node."""

import math
from typing import cast, get_args

import numpy as np
from pydantic import ValidationError

from nwd_gateway.formats.navisworks_xml.nodes import NodeReader, UnsupportedItemError, add_node
from nwd_gateway.formats.xml_files import Node
from nwd_gateway.model.index.condition_algebra import CONDITION_LIMIT
from nwd_host.contract.sets import (
    INTEGER_RANGES,
    NativeSearch,
    SearchCondition,
    SearchName,
    SearchTest,
    SearchValue,
    ValueKind,
)

_KINDS_BY_XML_TYPE: dict[str, ValueKind] = {
    "wstring": "text",
    "name": "constant",
    "bool": "boolean",
    "int32": "integer",
    "float": "number",
    "linear": "m",
    "area": "m2",
    "volume": "m3",
    "angle": "deg",
}
_XML_TYPES_BY_KIND = {kind: name for name, kind in _KINDS_BY_XML_TYPE.items()}
_VALUELESS_TESTS = ("never", "attrib", "no_attrib", "prop", "no_prop")
_LENGTH_EXPONENTS = {"m": 1, "m2": 2, "m3": 3}
_ALL_OPTIONS = 511


def read_search(reader: NodeReader, findspec: Node) -> NativeSearch:
    """Return the search in the node `findspec`, or raise UnsupportedItemError."""
    nodes = findspec.findall("conditions/condition")
    if len(nodes) > CONDITION_LIMIT:
        raise UnsupportedItemError(f"it has more than {CONDITION_LIMIT:,} conditions")
    conditions = [_read_condition(reader, node) for node in nodes]
    mode = findspec.get("mode", "all")
    try:
        return NativeSearch.model_validate(
            {"conditions": conditions, "topmost_only": reader.read_flag(findspec, "disjoint"), "locations": mode}
        )
    except ValidationError:
        raise UnsupportedItemError(f"its mode {mode[:40]!r} is unknown") from None


def write_search(parent: Node, search: NativeSearch, locator: str, meters_per_unit: float) -> None:
    """Add `search` with the scope `locator` to `parent`, with lengths in units of `meters_per_unit` meters."""
    findspec = add_node(parent, "findspec", mode=search.locations, disjoint=search.topmost_only)
    conditions = add_node(findspec, "conditions")
    for condition in search.conditions:
        node = add_node(conditions, "condition", test=condition.test, flags=condition.options)
        for tag, name in (("category", condition.category), ("property", condition.property)):
            if name:
                add_node(node, f"{tag}/name", name.display, internal=name.internal)
        _write_value(node, SearchValue() if condition.test in _VALUELESS_TESTS else condition.value, meters_per_unit)
    add_node(findspec, "locator", locator)


def _read_condition(reader: NodeReader, node: Node) -> SearchCondition:
    test, options = node.get("test", ""), int(reader.read_number(node, "flags", 0))
    if test not in get_args(SearchTest):
        raise UnsupportedItemError(f"its test {test[:40]!r} is unknown")
    if options & ~_ALL_OPTIONS:
        raise UnsupportedItemError(f"its flags {options} are unknown")
    return SearchCondition(
        category=_read_name(node.find("category/name")),
        property=_read_name(node.find("property/name")),
        test=cast(SearchTest, test),
        value=SearchValue()
        if test in _VALUELESS_TESTS
        else _read_value(reader, reader.require_child(node, "value/data")),
        options=options,
    )


def _read_name(node: Node | None) -> SearchName | None:
    return None if node is None else SearchName(node.text or "", node.get("internal", ""))


def _read_value(reader: NodeReader, data: Node) -> SearchValue:
    kind = _KINDS_BY_XML_TYPE.get(xml_type := data.get("type", "wstring"))
    if kind is None:
        raise UnsupportedItemError(f"it compares with a value of the type {xml_type[:40]!r}")
    if kind == "text":
        return SearchValue(data=data.text or "")
    if kind == "constant":
        name = reader.require_child(data, "name")
        return SearchValue(kind=kind, data=name.text or "", internal=name.get("internal", ""))
    if kind == "boolean":
        if (word := (data.text or "").strip().lower()) not in ("true", "1", "false", "0"):
            raise reader.build_error(data, f"{word[:40]!r}, which is neither true nor false")
        return SearchValue(kind=kind, data=word in ("true", "1"))
    number = reader.read_number(data)
    if kind == "integer":
        if number % 1 or int(number) not in INTEGER_RANGES["integer"]:
            raise reader.build_error(data, f"{number}, which is not an int32")
        return SearchValue(kind=kind, data=int(number))
    return SearchValue(
        kind=kind,
        data=number * _get_unit_factor(kind, reader.get_meters_per_unit(data) if kind in _LENGTH_EXPONENTS else 1),
    )


def _write_value(condition: Node, value: SearchValue, meters_per_unit: float) -> None:
    if value.kind not in _XML_TYPES_BY_KIND:
        raise UnsupportedItemError(f"the format has no known form for its {value.kind} value {str(value.data)[:40]!r}")
    data = add_node(
        condition, "value/data", str(value.data) if value.kind == "text" else None, type=_XML_TYPES_BY_KIND[value.kind]
    )
    if value.kind == "constant":
        add_node(data, "name", str(value.data), internal=value.internal)
    elif value.kind in ("boolean", "integer"):
        data.text = str(value.data).lower()
    elif value.kind != "text":
        # Significant digits, not decimals: the bounds of an equality differ in the seventh.
        number = float(value.data) / _get_unit_factor(value.kind, meters_per_unit)
        data.text = np.format_float_positional(number, precision=13, fractional=False, trim="0")


def _get_unit_factor(kind: ValueKind, meters_per_unit: float) -> float:
    """Return the factor that converts a value of `kind` from the file's unit to SI, or to degrees."""
    return math.degrees(1) if kind == "deg" else meters_per_unit ** _LENGTH_EXPONENTS.get(kind, 0)
