"""The tab names and value conventions of Revit exports."""

import re

from nwd_gateway.model.index.values import to_text
from nwd_host.contract.bulk_reads import Spelling, TypedValue, Value, ValueSlice

LEGACY_ELEMENT_TAB = "LcRevitData"
ELEMENT_TABS = ("LcRevitData_Element", LEGACY_ELEMENT_TAB)
"""A node that has one of these tabs is an element."""
REFERENCE_TAB = "LcRevitData_Parameter"
"""Holds the properties of another element, such as the level, under the same internal names as the element's own."""
TYPE_TAB = "LcRevitData_Type"
ID_TAB = "LcRevitId"
FAMILY_CLASSES = ("LcRevitInstance", "LcRevitComposite")
"""Without an Element tab, these internal classes are a family instance and its shared definition."""
IFC_GUID_PARAMETERS = ("lcldrevit_parameter_-1019000", "lcldrevit_parameter_IfcGUID")
CATEGORY = "LcRevitPropertyElementCategory"
NAME = "LcRevitPropertyElementName"
ELEVATION = "lcldrevit_parameter_-1007102"

# Category names are in the language of the exporting Revit.
_SPACE_CATEGORIES = frozenset({"rooms", "spaces", "areas", "räume", "pièces", "habitaciones", "locali", "помещения"})
_REFERENCE = re.compile(r'\w+ "(.*)", #-?\d+', re.DOTALL)
_FOOT_M = 0.3048
_LEGACY_MEASURES = {
    "revit_Length": ("m", _FOOT_M),
    "revit_Area": ("m2", _FOOT_M**2),
    "revit_Volume": ("m3", _FOOT_M**3),
}


def parse_reference(text: str) -> str:
    """Return the quoted name of a reference such as `Level "L01", #301`, and any other `text` unchanged."""
    match = _REFERENCE.fullmatch(text)
    return match[1] if match else text


def get_legacy_unit(spelling: Spelling) -> tuple[str, float] | None:
    """Return the SI unit and the factor to it, if older exports store `spelling` as a plain double in feet."""
    return _LEGACY_MEASURES.get(spelling.internal_name) if spelling.internal_category == LEGACY_ELEMENT_TAB else None


def is_center_line(category: Value) -> bool:
    """Return whether `category` is that of a fitting's center line, which repeats the fitting's size and system."""
    return to_text(category).casefold().replace(" ", "") == "centerline"


def is_space_category(name: Value) -> bool:
    """Return whether `name`, a category or a class of the form `Category: family: type`, is a volume of air."""
    return to_text(name).partition(":")[0].casefold() in _SPACE_CATEGORIES


def normalize_values(values: ValueSlice) -> ValueSlice:
    """Replace references with their names and convert legacy measures to SI, in place. Return `values`."""
    table = values.values
    for code, value in enumerate(table):
        if isinstance(value, str) and '", #' in value:
            table[code] = parse_reference(value)
    for hits in values.hits:
        if legacy_unit := get_legacy_unit(hits.spelling):
            unit, factor = legacy_unit
            for row, code in enumerate(hits.values):
                value = table[code]
                if isinstance(value, TypedValue) and value.kind == "number" and isinstance(value.data, int | float):
                    # Another property may share this entry of the table.
                    hits.values[row] = len(table)
                    table.append(TypedValue(unit, value.data * factor))
    return values
