"""The geometric form that an element's type, an IFC class or an English Revit category, implies."""

import re
from typing import TYPE_CHECKING

from nwd_gateway.model.index.values import to_text
from nwd_host.contract.bulk_reads import Value

if TYPE_CHECKING:
    from nwd_host.geometry.sizes import Form

_FORM_PATTERNS: dict[Form, str] = {
    "segment": r"ifc(flow|duct|pipe|cable|cablecarrier)segment|(flex )?(duct|pipe)s|conduits|cable trays"
    r"|(duct|pipe) (insulations|linings|placeholders)",
    "member": r"ifc(beam|column|member|pile|reinforcingbar|tendon)|structural (framing|rebar)|(structural )?columns"
    r"|curtain wall mullions",
    "wall": r"ifc(curtain)?wall|walls",
    "upright": r"ifc(slab|roof|door|window|plate|space|footing|stair|stairflight|furniture|furnishingelement)"
    r"|floors|roofs|ceilings|doors|windows|curtain panels|rooms|spaces|stairs|furniture|structural foundations",
}
_SERVICE_PATTERN = r"ifc(flow|duct|pipe|cable|airterminal).*|(flex )?(duct|pipe|conduit|cable tray|air terminal).*"


def get_form(element_type: Value | None) -> Form:
    """Return the form of the elements whose `type` column is `element_type`."""
    name = re.sub(r"(standard|elemented)case$", "", to_text(element_type or "").lower())
    return next((form for form, pattern in _FORM_PATTERNS.items() if re.fullmatch(pattern, name)), "other")


def is_service(element_type: Value) -> bool:
    """Return whether `element_type` is part of a duct, pipe or cable run."""
    return re.fullmatch(_SERVICE_PATTERN, to_text(element_type).lower()) is not None
