"""The elements that a host's results refer to."""

import math
from collections.abc import Iterable, Sequence

from nwd_gateway.features.clash.results.records import Element
from nwd_gateway.model.index.column import Column, sort_unique
from nwd_gateway.model.index.column_names import BUILT_IN_COLUMNS
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.values import to_text
from nwd_host.common.errors import NwdError, join_names
from nwd_host.contract.bulk_reads import Value
from nwd_host.contract.clash import ElementDescription
from nwd_host.contract.keys import Key

ELEMENT_FIELDS = ("name", "type", "guid", "source_id", "model")
"""The fields of `Element` that are built-in columns too."""

ResultSide = Key | ElementDescription | None


class ElementCache:
    """A cache for one revision of the tree and the properties."""

    def __init__(self) -> None:
        self._by_node_key: dict[Key, Element] = {}
        self._with_boxes: dict[Key, Element] = {}

    def get_elements(self, model: Model, sides: Sequence[ResultSide]) -> list[Element]:
        """Return the element of each of `sides`: for a key, the one that owns that node of `model`."""
        cached = [self._by_node_key.get(side) if isinstance(side, str) else Element(*side or ()) for side in sides]
        if unread_keys := [str(side) for side, element in zip(sides, cached, strict=True) if element is None]:
            nodes = model.get_items(unread_keys)
            owners = nodes.index.elements.get_owners_or_self(nodes.positions)
            positions = sort_unique(owners)
            by_position = dict(zip(positions.tolist(), _read_elements(nodes.with_positions(positions)), strict=True))
            self._by_node_key.update(zip(unread_keys, map(by_position.__getitem__, owners.tolist()), strict=True))
        return [element or self._by_node_key[str(side)] for side, element in zip(sides, cached, strict=True)]

    def get_boxed_elements(self, model: Model, keys: Iterable[Key]) -> dict[Key, Element]:
        """Return elements with their boxes by key, including at least the non-empty `keys`."""
        if unread_keys := sorted({key for key in keys if key and key not in self._with_boxes}):
            items = model.get_items(unread_keys)
            boxes = items.index.boxes.read_boxes(items.positions).round(4).tolist()
            for element, box in zip(_read_elements(items), boxes, strict=True):
                self._with_boxes[element.key] = element._replace(box=None if math.isnan(box[0]) else tuple(box))
        return self._with_boxes


def read_element_column(model: Model, elements: Sequence[Element], name: str, *, must_exist: bool = True) -> Column:
    """Read the column `name` of `elements` from the index, or from the records of those in no open model.

    With `must_exist`, an unknown column raises NOT_FOUND.
    """
    values: list[Value | None] = [None if element.key else _get_stated_value(element, name) for element in elements]
    if rows := [row for row, element in enumerate(elements) if element.key]:
        items = model.get_items([elements[row].key for row in rows])
        column = items.index.read_column(name, items.positions, must_exist=must_exist and not any(values))
        if len(rows) == len(elements):
            return column
        for row, value in zip(rows, column.to_list(), strict=True):
            values[row] = value
    elif must_exist and elements and not model.document.models and not any(values) and name not in BUILT_IN_COLUMNS:
        stated_names = sorted({stated_name for element in elements for stated_name, _ in element.properties})
        hint = f"They have: {join_names([*ELEMENT_FIELDS, *stated_names], 30)}."
        raise NwdError("NOT_FOUND", f"No element of these clashes has {name[:80]!r}.", hint)
    return Column.from_values(values)


def _read_elements(items: Items) -> list[Element]:
    columns = [column.to_list() for column in items.index.read_columns(ELEMENT_FIELDS, items.positions)]
    return [
        Element._make((*(to_text(value or "") for value in values), (), key, None))
        for key, *values in zip(items.get_keys(), *columns, strict=True)
    ]


def _get_stated_value(element: Element, column: str) -> str | None:
    """Look up `column`. A report writes `Item Name` for `Item::Name`, and sometimes omits the category."""
    for alternative in column.casefold().split("|"):
        category, _, name = (part.strip() for part in alternative.rpartition("::"))
        if category in ("", "item") and name in ELEMENT_FIELDS and (value := getattr(element, name)):
            return str(value)
        for label, value in element.properties:
            label = label.casefold().replace("::", " ")
            if label in (name, f"{category} {name}") or (category in ("", "*") and label.endswith(f" {name}")):
                return value
    return None
