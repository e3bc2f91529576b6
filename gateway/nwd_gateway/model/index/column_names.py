"""The syntax of column names: a built-in one, `Category::Property`, an unqualified name, or `A|B`."""

from collections.abc import Iterable
from typing import NamedTuple

from nwd_gateway.model.index import revit
from nwd_gateway.model.index.sizes import SIZE_COLUMNS
from nwd_host.common.errors import NwdError
from nwd_host.contract.bulk_reads import ANY_PROPERTY, PropertyName, Spelling, fold_name

BOX_COLUMNS = ("min_x", "min_y", "min_z", "max_x", "max_y", "max_z")
BUILT_IN_COLUMNS = ("id", "name", "type", "guid", "source_id", "model", "storey", "level", "bbox", *BOX_COLUMNS)
NODE_CLASS = "class"
"""`Item::Type`, which the tree holds."""

SYSTEM = "system"
"""An alias of the properties in which IFC and Revit store an element's system."""
_SYSTEM_PROPERTIES = (
    PropertyName("IFC", "System"),
    *(PropertyName(None, name) for name in ("System", "System Name", "System Type")),
)

ANY_CATEGORY = "*"
_ITEM_CATEGORY = ("item", "lcoanode")
_ITEM_TREE_COLUMNS = {
    **dict.fromkeys(("name", "lcoascenebaseusername"), "name"),
    **dict.fromkeys(("type", "lcoascenebaseclassusername"), NODE_CLASS),
    **{name: name for name in ("source_id", "model", "storey", "level")},
}
# English names work in every language of Navisworks where the internal one is known.
_INTERNAL_CATEGORIES = {
    "item": "LcOaNode",
    "element": "LcRevitData_Element",
    "revit type": revit.TYPE_TAB,
    "element id": "LcRevitId",
}
_SHARED_INTERNAL_CATEGORIES = (revit.REFERENCE_TAB.lower(), "lcifcproperty")
_INTERNAL_NAMES = {
    ("item", "guid"): "LcOaNodeGuid",
    ("item", "layer"): "LcOaNodeLayer",
    ("item", "material"): "LcOaNodeMaterial",
    ("item", "source file"): "LcOaNodeSourceFile",
    ("element", "category"): "LcRevitPropertyElementCategory",
    ("element", "family"): "LcRevitPropertyElementFamily",
    ("revit type", "name"): "LcRevitPropertyElementName",
    ("element id", "value"): "LcOaNat64AttributeValue",
}


class PropertyReference(NamedTuple):
    """One property as a user named it."""

    text: str
    lookups: tuple[PropertyName, ...]
    """The names to request from the host. The first that an item has takes precedence."""
    is_unqualified: bool
    """Named without a category, or by an internal name that tabs share: an error where several tabs have it."""

    def matches(self, spelling: Spelling) -> bool:
        """Return whether this reference denotes the property `spelling`."""
        categories: list[str | None] = [fold_name(spelling.category), fold_name(spelling.internal_category)]
        if spelling.internal_category != revit.REFERENCE_TAB:
            categories.append(None)
        names = (fold_name(spelling.name), fold_name(spelling.internal_name), ANY_PROPERTY)
        return any(
            (lookup.category and fold_name(lookup.category)) in categories and fold_name(lookup.name) in names
            for lookup in self.lookups
        )


ColumnPart = str | PropertyReference
"""A built-in column's name, or a property."""


def parse_column(text: str) -> list[ColumnPart]:
    """Return the alternatives of the column name `text`, in order of precedence."""
    if text.count("|") > 50:
        message = f"A column may have at most 50 alternatives. Received {text.count('|') + 1} in {text[:60]!r}."
        raise NwdError("INVALID_ARGUMENT", message)
    parts: list[ColumnPart] = []
    for alternative in map(str.strip, text.split("|")):
        if alternative.lower() == SYSTEM:
            parts += [PropertyReference(alternative, (name,), is_unqualified=False) for name in _SYSTEM_PROPERTIES]
        else:
            parts.append(_parse_part(alternative))
    return parts


def list_lookups(parts: Iterable[ColumnPart]) -> list[PropertyName]:
    """Return the property names that `parts` are read from."""
    return [lookup for part in parts if isinstance(part, PropertyReference) for lookup in part.lookups]


def format_property_name(spelling: Spelling) -> str:
    """Return `spelling` as `Category::Property`."""
    return f"{spelling.category}::{spelling.name}"


def _parse_part(text: str) -> ColumnPart:
    category, separator, name = map(str.strip, text.partition("::"))
    if not (name if separator else category):
        raise NwdError("INVALID_ARGUMENT", f"The column {text[:80]!r} names no property.", "Write Category::Property.")
    if not separator or not category:
        name = name or category
        # Only in lower case: `Length` is the property of that name.
        if name.lower() in BUILT_IN_COLUMNS or name in SIZE_COLUMNS:
            return name.lower()
        return PropertyReference(text, (PropertyName(None, name),), is_unqualified=True)
    if category == ANY_CATEGORY:
        return PropertyReference(text, (PropertyName(None, name),), is_unqualified=False)
    if category.lower() in _ITEM_CATEGORY and name.lower() in _ITEM_TREE_COLUMNS:
        return _ITEM_TREE_COLUMNS[name.lower()]
    lookups = [PropertyName(category, name)]
    if internal := _INTERNAL_CATEGORIES.get(category.lower()):
        lookups.append(PropertyName(internal, _INTERNAL_NAMES.get((category.lower(), name.lower()), name)))
    return PropertyReference(
        text, tuple(lookups), is_unqualified=category.lower() in _SHARED_INTERNAL_CATEGORIES and name != ANY_PROPERTY
    )
