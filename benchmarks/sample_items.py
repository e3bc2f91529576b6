"""The items that the cases query, selected from the files beforehand so that no gateway's caches are warmed."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nwd_host.contract.bulk_reads import TypedValue
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.properties import PropertySelector, ValuesByName

_TYPE_FRACTION = 0.1


class SampleItems(NamedTuple):
    types: list[str]
    """Three classes of the first file's and the others' elements, each about a tenth of them."""
    names: list[str]
    """Of up to 100 elements. The first is of the first type, in the first file."""
    text_property: str
    text: str
    quantity: str

    def build_type_filters(self, type_index: int = 0) -> list[dict[str, str]]:
        return [{"property": "type", "operator": "equals", "value": self.types[type_index]}]


def select_sample_items(paths: Sequence[Path]) -> SampleItems:
    """Select the types, names and properties that the cases query from the IFC files at `paths`."""
    first, *other_files = map(_read_elements, paths)
    other_elements = [element for elements in other_files for element in elements]
    all_elements = first + other_elements

    def rank_types(elements: list[ValuesByName]) -> list[str]:
        counts = Counter(str(element["Item", "Type"]) for element in elements)
        return sorted(counts, key=lambda name: abs(counts[name] - _TYPE_FRACTION * len(all_elements)))

    types = list(dict.fromkeys([rank_types(first)[0], *rank_types(other_elements), *rank_types(first)]))[:3]
    first_type_elements = [element for element in first if element["Item", "Type"] == types[0]]
    set_properties = [
        (f"{category}::{name}", value)
        for element in first_type_elements
        for (category, name), value in element.items()
        if category not in ("Item", "IFC")
    ]
    texts = Counter((name, value) for name, value in set_properties if value and isinstance(value, str))
    quantities = Counter(
        f"{category}::{name}"
        for element in all_elements
        for (category, name), value in element.items()
        if isinstance(value, TypedValue) and value.kind == "m3"
    )
    return SampleItems(
        types,
        list(
            dict.fromkeys(
                str(element["Item", "Name"])
                for element in first_type_elements + all_elements
                if element["Item", "Name"]
            )
        )[:100],
        *next(iter(texts), ("Item::Type", types[0])),
        quantity=max(quantities, key=quantities.__getitem__),
    )


def _read_elements(path: Path) -> list[ValuesByName]:
    model = IfcModel(path)
    read = model.properties.build_reader(PropertySelector(None))
    return [read(entity) for entity in model.tree.entities[1:] if entity.is_a("IfcElement") and entity.Representation]
