"""The exclusion of items by the host's own search, before their values are read.

The search only proposes a superset; the engine still tests every value. Its text test does not handle numbers, units or
Unicode case folding, so it is given only an ASCII fragment that every matching text must contain.
"""

import re
from typing import NamedTuple

import numpy as np

from nwd_gateway.model.filters.condition import Condition
from nwd_gateway.model.index.column import Positions
from nwd_gateway.model.index.column_names import PropertyReference, parse_column
from nwd_gateway.model.index.element_search import NATIVE_SEARCH_THRESHOLD
from nwd_gateway.model.index.index import Index
from nwd_host.contract.bulk_reads import PropertyName

_ALL_PROPERTIES_LOOKUP = PropertyName(None, "")
"""Having no category, it makes the host scan every property."""
_TEXT_OPERATORS = ("contains", "starts_with", "ends_with", "wildcard", "equals")
# ß, ſ, K and the ligatures fold to letters with f, s or k; İ, ẖ, ŉ and similar ones to a letter and a mark.
_MAY_BE_FOLDED = re.compile(r"[^ -~]|[fsk*?]")


def extract_required_fragment(folded: str) -> str | None:
    """Return ASCII text that any text must contain, in some letter case, for its folded form to contain `folded`."""
    pieces = (piece.lstrip("iltn").rstrip("htwyaji").strip() for piece in _MAY_BE_FOLDED.split(folded))
    return max(pieces, key=len) or None


def get_search_fragment(condition: Condition) -> str | None:
    """Return the text to search for in place of `condition`; None if the search cannot narrow it."""
    if condition.operator not in _TEXT_OPERATORS or (
        condition.operator == "equals" and condition.operands[0].is_number
    ):
        return None
    return extract_required_fragment(condition.operands[0].text.casefold())


class NarrowedCandidates(NamedTuple):
    positions: Positions
    """The candidates whose value has to be read."""
    by_search: bool = False
    """If false, the other candidates are known to lack the property."""


def narrow_candidates(index: Index, condition: Condition, candidates: Positions) -> NarrowedCandidates:
    """Return the `candidates` in `index` whose value must be read to test `condition`."""
    names, parts = index.property_names, parse_column(condition.column)
    references = [part for part in parts if isinstance(part, PropertyReference)]
    if len(references) < len(parts) or not names.is_searchable:
        return NarrowedCandidates(candidates)
    unread_count = np.count_nonzero(~index.properties.get_stored(references[0].lookups[0]).is_read[candidates])
    if unread_count <= NATIVE_SEARCH_THRESHOLD:
        return NarrowedCandidates(candidates)

    supersets, by_search, fragment = [], False, get_search_fragment(condition)
    for part in references:
        if fragment and (superset := names.search_containing(part, fragment)) is not None:
            by_search = True
        elif names.is_complete:
            superset = names.select_holders(part, candidates)
        else:
            break
        supersets.append(superset)
    else:
        return NarrowedCandidates(candidates[index.tree.to_mask(np.concatenate(supersets))[candidates]], by_search)
    if unread_count > len(index.tree) // 2:
        # Most items have to be read once. The same pass learns every name, so later filters need no such walk.
        index.properties.read_properties(
            [_ALL_PROPERTIES_LOOKUP, *(name for part in references for name in part.lookups)], index.tree.all_positions
        )
    return NarrowedCandidates(candidates)
