"""The role of an element in a building, from its IFC class or English Revit category, and its properties."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from nwd_gateway.model.index.column import Positions, sort_unique
from nwd_gateway.model.index.column_names import SYSTEM
from nwd_gateway.model.index.index import Index
from nwd_gateway.model.index.values import to_text
from nwd_host.contract.bulk_reads import Value

type RoleCategory = Literal["service", "fabric", "structure", "other"]
"""`fabric` is a wall, slab, roof, ceiling or finish. `structure` is a beam, column, brace or foundation."""
type Trade = Literal["drain", "duct", "pipe", "electrical", ""]
"""A `drain` flows by gravity, and a `pipe` under pressure."""
type Part = Literal["segment", "fitting", "terminal", "equipment", "wall", "slab", "roof", "covering", ""]
"""A `fitting` is any part in line with a run, such as a bend, valve or damper."""


class Role(NamedTuple):
    category: RoleCategory = "other"
    part: Part = ""
    """Set for services and fabric."""
    trade: Trade = ""
    """Set for services, unless nothing states it."""
    load_bearing: bool | None = None
    """As the model states it."""

    @property
    def bears_load(self) -> bool:
        """Return the stated `load_bearing`, or else whether such elements usually bear load."""
        if self.load_bearing is None:
            return self.category == "structure" or self.part == "slab"
        return self.load_bearing and self.category != "service"


_ROLE_PATTERNS = {
    Role("service", "segment", "duct"): r"ifcductsegment|(flex )?ducts|duct (insulations|linings|placeholders)"
    r"|mep fabrication ductwork",
    Role("service", "segment", "pipe"): r"ifcpipesegment|(flex )?pipes|pipe (insulations|placeholders)"
    r"|mep fabrication pipework",
    Role("service", "segment", "electrical"): r"ifccable(carrier)?segment|conduits|cable trays|wires"
    r"|mep fabrication containment",
    Role("service", "segment"): r"ifcflowsegment",
    Role("service", "fitting", "duct"): r"ifc(ductfitting|ductsilencer|damper|airterminalbox)"
    r"|duct (fittings|accessories)",
    Role("service", "fitting", "pipe"): r"ifc(pipefitting|valve|flowmeter)|pipe (fittings|accessories)",
    Role("service", "fitting", "electrical"): r"ifc(cable(carrier)?fitting|junctionbox)|(conduit|cable tray) fittings",
    Role("service", "fitting"): r"ifcflow(fitting|controller|treatmentdevice)|ifcfilter|center ?line",
    Role("service", "terminal", "duct"): r"ifcairterminal|air terminals",
    Role("service", "terminal", "drain"): r"ifc(waste|stack|sanitary)terminal|plumbing fixtures",
    Role("service", "terminal", "pipe"): r"ifcfiresuppressionterminal|sprinklers",
    Role("service", "terminal", "electrical"): r"ifc(lightfixture|lamp|outlet|switchingdevice|sensor|alarm|actuator)"
    r"|ifc(controller|flowinstrument|distributioncontrolelement|(audiovisual|communications)appliance)"
    r"|(lighting|electrical) fixtures|(lighting|data|communication|fire alarm|security|telephone|nurse call) devices",
    Role("service", "terminal"): r"ifcflowterminal",
    Role("service", "equipment", "duct"): r"ifc(fan|airtoairheatrecovery|humidifier|coil|evaporativecooler)",
    Role("service", "equipment", "pipe"): r"ifc(pump|boiler|tank|spaceheater|heatexchanger|chiller|cooledbeam)"
    r"|ifc(coolingtower|burner|tubebundle)|plumbing equipment",
    Role("service", "equipment", "drain"): r"ifcinterceptor",
    Role("service", "equipment", "electrical"): r"ifc(electric\w+|distributionboard|transformer|protectivedevice)"
    r"|electrical equipment",
    Role("service", "equipment"): r"ifc(unitaryequipment|energyconversiondevice|flow(moving|storage)device|compressor)"
    r"|ifc(condenser|evaporator|distribution(flow|chamber)?element)|mechanical equipment",
    Role("fabric", "wall"): r"ifcwall|walls",
    Role("fabric", "slab"): r"ifcslab|floors",
    Role("fabric", "roof"): r"ifcroof|roofs",
    Role("fabric", "covering"): r"ifccovering|ceilings",
    Role("structure"): r"ifc(beam|column|member|footing|pile|deepfoundation|reinforcing(bar|mesh)|tendon|bearing)"
    r"|structural .+|columns",
}
_LAYER_TYPE = "ifcbuildingelementpart"
_PROXY_TYPES = ("ifcbuildingelementproxy", "generic models")
_CURTAIN_WALL_TYPE = "ifccurtainwall"
_PREDEFINED_TYPE = "IFC::PredefinedType|*::PredefinedType"
_LOAD_BEARING = "*::LoadBearing|*::Structural|*::lcldrevit_parameter_-1001552|*::lcldrevit_parameter_-1001954"
_SYSTEM_COLUMNS = (SYSTEM, "*::System Type", "*::System Classification")
_TRADE_PATTERNS: dict[Trade, re.Pattern[str]] = {
    "drain": re.compile(
        r"drain|sewer|sewage|waste|\bsoil|\bfoul|storm|rain ?water|condensate|\bsanitary\b(?!.*\b(cold|hot)\b)"
        r"|abwasser|schmutzwasser|regenwasser|entwässer|riool|riolering|afvoer|\b(hwa|vwa)\b|eaux (usées|vannes|pluv)"
    ),
    "duct": re.compile(r"duct|\bair\b|exhaust|ventilat|luft|lüftung|kanal|lucht"),
    "electrical": re.compile(r"cable|conduit|\btray|kabel|electri"),
    "pipe": re.compile(r"pipe|water|wasser|hydronic|heating|sprinkler|rohr|leiding"),
}
_FLAGS = dict.fromkeys(("true", "yes", "1", "t", ".t."), True) | dict.fromkeys(("false", "no", "0", "f", ".f."), False)


class _RoleCache(dict[int, Role]):
    """The roles of one index, by position."""


@lru_cache(maxsize=4096)
def get_type_role(element_type: str) -> Role:
    """Return the role that `element_type` alone implies, for an element that is in no open model."""
    name = re.sub(r"(standard|elemented)case$", "", element_type.strip().lower())
    return next((role for role, pattern in _ROLE_PATTERNS.items() if re.fullmatch(pattern, name)), Role())


def read_roles(index: Index, positions: Positions) -> list[Role]:
    """Return the role of each element at `positions` of `index`. Roles are cached until the properties change."""
    cache = index.caches.get(_RoleCache)
    if unread := [position for position in sort_unique(positions).tolist() if position not in cache]:
        cache.update(zip(unread, _classify_elements(index, np.array(unread, np.int32)), strict=True))
    return [cache[position] for position in positions.tolist()]


def _classify_elements(index: Index, positions: Positions) -> list[Role]:
    types = _read_texts(index, "type", positions)
    roles = list(map(get_type_role, types))
    parents = index.tree.parents[positions].clip(0)

    rows = [row for row, role in enumerate(roles) if role.category == "service" or types[row] in _PROXY_TYPES]
    index.prefetch(_SYSTEM_COLUMNS, positions[rows])
    texts = (_read_texts(index, name, positions[rows]) for name in ("name", *_SYSTEM_COLUMNS))
    for row, name, *systems in zip(rows, *texts, strict=True):
        roles[row] = _refine_service(roles[row], name, " ".join(filter(None, systems)))

    rows = [row for row, role in enumerate(roles) if role.category != "service"]
    index.prefetch((_PREDEFINED_TYPE, _LOAD_BEARING), positions[rows])
    texts = (_read_texts(index, name, positions[rows]) for name in (_PREDEFINED_TYPE, _LOAD_BEARING))
    parent_types = _read_texts(index, "type", parents[rows])
    for row, parent_type, predefined_type, flag in zip(rows, parent_types, *texts, strict=True):
        role = roles[row]
        if types[row] == _LAYER_TYPE:
            (role,) = read_roles(index, parents[row : row + 1])
        elif predefined_type == "mullion" or parent_type == _CURTAIN_WALL_TYPE:
            role = Role()
        elif role.part == "covering" and predefined_type in ("wrapping", "sleeving"):
            role = Role("service", "segment")
        elif role.part == "slab" and "roof" in (predefined_type, get_type_role(parent_type).part):
            role = Role("fabric", "roof")
        roles[row] = role._replace(load_bearing=_FLAGS.get(flag, role.load_bearing))
    return roles


def _refine_service(role: Role, name: str, system: str) -> Role:
    """Take the trade from `system` or `name` where the class leaves it open. A proxy in a system is a service."""
    if role.category != "service":
        if not system:
            return role
        role = Role("service", "terminal")
    if role.trade == "pipe" and _TRADE_PATTERNS["drain"].search(f"{system} {name}"):
        return role._replace(trade="drain")
    return role if role.trade else role._replace(trade=_find_trade((name, system)))


def _find_trade(texts: Sequence[str]) -> Trade:
    trades = [trade for text in texts for trade, pattern in _TRADE_PATTERNS.items() if pattern.search(text)]
    return "drain" if "drain" in trades and trades[0] != "duct" else next(iter(trades), "")


def _read_texts(index: Index, column: str, positions: Positions) -> list[str]:
    values: list[Value | None] = index.read_column(column, positions, must_exist=False).to_list()
    return ["" if value is None else to_text(value).strip().lower() for value in values]
