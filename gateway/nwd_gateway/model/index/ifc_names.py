"""IFC's class names and identifiers."""

import base64
import string
import uuid
from functools import cache

STOREY = "ifcbuildingstorey"
CONTAINERS = frozenset(
    {"ifcproject", "ifcbuilding", STOREY, "ifcfacility", "ifcmarinefacility", "ifcmarinepart"}
    | {f"ifc{kind}{part}" for kind in ("bridge", "road", "railway") for part in ("", "part")}
    | {"ifcfacilitypart", "ifcfacilitypartcommon"}
)
"""Spatial classes that only contain other items. All class names here are in lower case."""
SPACES_AND_SITES = frozenset({"ifcsite", "ifcspace", "ifcspatialzone", "ifcexternalspatialelement"})
"""Spatial classes that may have geometry of their own."""

_TO_IFC_DIGITS = str.maketrans(
    string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/",
    string.digits + string.ascii_uppercase + string.ascii_lowercase + "_$",
)


def is_ifc_class(name: object) -> bool:
    """Return whether `name` has the form of an IFC class name, in any letter case."""
    return isinstance(name, str) and name[:3].lower() == "ifc" and name.isalnum()


@cache
def to_schema_case(ifc_class: str) -> str:
    """Return `ifc_class` as the schema spells it: Navisworks shows IFCWALL, and replies say IfcWall."""
    if not ifc_class.isupper():
        return ifc_class
    from ifcopenshell import ifcopenshell_wrapper

    for schema in ("IFC4", "IFC2X3", "IFC4X3_ADD2"):
        try:
            return str(ifcopenshell_wrapper.schema_by_name(schema).declaration_by_name(ifc_class).name())
        except RuntimeError:
            continue
    return ifc_class


def to_global_id(guid: uuid.UUID) -> str:
    """Return `guid` in IFC's 22-character encoding."""
    return base64.b64encode(b"\0\0" + guid.bytes).decode()[2:].translate(_TO_IFC_DIGITS)
