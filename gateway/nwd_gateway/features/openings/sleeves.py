"""The sleeves and provisions for voids that a model has already."""

import re
from functools import partial
from typing import NamedTuple

import numpy as np

from nwd_gateway.features.openings.records import Existing
from nwd_gateway.model.index.column import mask_to_positions
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.values import to_text
from nwd_gateway.model.items.roles import read_roles
from nwd_host.contract.bulk_reads import Value
from nwd_host.contract.keys import Key
from nwd_host.geometry.arrays import Floats

_PATTERNS: dict[Existing, re.Pattern[str]] = {
    "sleeve": re.compile(
        r"sleev(e|ing)|h(ü|ue)lse|(futter|schutz)rohr|mantelbuis|fourreau|pasa(muro|tubo)|гильза|套管|スリーブ"
    ),
    "provision": re.compile(r"provision.?for.?void|builder.?s?.?work|durchbruch|aussparung|sparing|r[ée]servation"),
}
_TYPED_CLASS = re.compile(r"ifc(buildingelementproxy|covering|virtualelement)")
_TYPE_COLUMNS = ("IFC::PredefinedType|*::PredefinedType", "IFC::ObjectType|*::ObjectType")


class Sleeves(NamedTuple):
    """Columns with an entry for each element."""

    keys: list[Key]
    kinds: list[Existing]
    boxes: Floats


def find_sleeves(model: Model) -> Sleeves:
    """Return the elements of `model` whose name, predefined type or object type denotes a sleeve or a provision."""
    return model.memoize("sleeves", partial(_search_sleeves, model))


def _search_sleeves(model: Model) -> Sleeves:
    index = model.get_index()
    tree = index.tree
    typed = mask_to_positions(tree.classes.test_values(lambda name: bool(_TYPED_CLASS.match(to_text(name).lower()))))
    sources = [(tree.all_positions, tree.names)]
    sources += [(typed, column) for column in index.read_columns(_TYPE_COLUMNS, typed, must_exist=False)]
    kinds: dict[int, Existing] = {}
    for positions, column in sources:
        for kind, pattern in _PATTERNS.items():
            owners = index.elements.get_owners_or_self(
                positions[column.test_values(partial(_contains_pattern, pattern))]
            )
            kinds |= dict.fromkeys(owners.tolist(), kind)
    elements = np.array(sorted(kinds), np.int32)
    # A wall or slab may be named after the openings that it has.
    elements = elements[np.array([role.category != "fabric" for role in read_roles(index, elements)], np.bool_)]
    return Sleeves(tree.get_keys(elements), [kinds[row] for row in elements.tolist()], index.boxes.read_boxes(elements))


def _contains_pattern(pattern: re.Pattern[str], value: Value) -> bool:
    return bool(pattern.search(to_text(value).lower()))
