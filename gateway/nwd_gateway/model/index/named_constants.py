"""The items on which a text search can miss a value.

Navisworks' search cannot test the text of a named constant or an identifier, nor ignore the case of a property name.
It can list the items that have such a value under any name. Of those, an item that has the requested name in its
exact spelling needs no read, because that spelling takes precedence over all others.
"""

from collections.abc import Sequence

from nwd_gateway.model.index import revit
from nwd_gateway.model.index.candidate_search import list_all_matches
from nwd_gateway.model.index.column_names import PropertyReference
from nwd_gateway.model.index.host_reader import HostReader
from nwd_gateway.model.index.native_conditions import (
    build_search,
    has_displayed_property,
    has_tab,
    has_value_kind,
    negate_condition,
)
from nwd_host.contract.item_queries import ItemQuery
from nwd_host.contract.keys import Key
from nwd_host.contract.sets import SearchCondition, ValueKind

# The tabs whose property names come from the model's author. The Item tab has a constant (Icon) on every node.
_AUTHORED_TABS = (*revit.ELEMENT_TABS, revit.TYPE_TAB, "LcIFCProperty")
_UNSEARCHABLE_KINDS: tuple[ValueKind, ...] = ("constant", "identifier")
_HAS_CONSTANT = [has_value_kind(tab, kind) for tab in _AUTHORED_TABS for kind in _UNSEARCHABLE_KINDS]


def list_constant_holders(
    reader: HostReader, properties: Sequence[PropertyReference], item_count: int
) -> list[Key] | None:
    """Return the items that may have a named constant under an unknown spelling of one of `properties`.

    The result is None if they exceed a tenth of `item_count`, the size of the model.
    """
    lacks_exact_name = [negate_condition(has_displayed_property(*reference.lookups[0])) for reference in properties]

    def list_holders(conditions: list[SearchCondition], limit: int) -> list[Key] | None:
        alternatives = [
            [constant, lacks_name, *conditions] for constant in _HAS_CONSTANT for lacks_name in lacks_exact_name
        ]
        query = ItemQuery(steps=(build_search(alternatives, "all", topmost_only=False),))
        return list_all_matches(reader, [query], limit)

    if (keys := list_holders([], item_count // 50)) is not None:
        return keys
    # Every Revit element has references. Their names are also text in its reference tabs, which the text search covers.
    return list_holders([negate_condition(has_tab(revit.REFERENCE_TAB))], item_count // 10)
