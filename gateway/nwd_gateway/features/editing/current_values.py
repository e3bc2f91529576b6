"""Reads the property that a name denotes on each item, where names may differ only in letter case."""

from collections.abc import Sequence
from typing import NamedTuple

from nwd_gateway.model.index.model import Items
from nwd_host.contract.bulk_reads import ANY_PROPERTY, PropertyName, Value
from nwd_host.contract.names import select_name


class CurrentValue(NamedTuple):
    """One item's existing property."""

    name: str | None
    """The property's name as the item spells it; None if the item lacks the property."""
    value: Value | None
    category: str | None = None
    """The exact category, if the item has matches in several."""


def read_current_values(items: Items, requested: PropertyName) -> list[CurrentValue]:
    """Return the property `requested` of each of `items`. Raise NwdError if it is ambiguous on one of them."""
    current_values = []
    for matches in items.index.properties.scan_items(items.positions, [requested]):
        spellings = list(matches)
        if len(spellings) > 1:
            # Resolve the name before the category, as column reads do. select_name returns None for an internal name.
            name = select_name(requested.name, [spelling.name for spelling in spellings])
            spellings = [spelling for spelling in spellings if name in (None, spelling.name)]
            category = select_name(str(requested.category), [spelling.category for spelling in spellings])
            spellings = [spelling for spelling in spellings if category in (None, spelling.category)]
        if spellings:
            has_several_categories = len({spelling.category for spelling in matches}) > 1
            selected = spellings[0]
            current_values.append(
                CurrentValue(selected.name, matches[selected], selected.category if has_several_categories else None)
            )
        else:
            current_values.append(CurrentValue(None, None))
    return current_values


def resolve_categories(items: Items, category: str, variants: Sequence[str]) -> list[str]:
    """Return the spelling of `category` to write on each of `items`. `variants` are its spellings in this call.

    Variants that denote one tab of an item resolve to one spelling, because a host replaces a tab whole.
    """
    if len(variants) == 1:
        return [category] * items.total
    return [
        select_name(category, [spelling.category for spelling in matches]) or variants[0]
        for matches in items.index.properties.scan_items(items.positions, [PropertyName(category, ANY_PROPERTY)])
    ]
