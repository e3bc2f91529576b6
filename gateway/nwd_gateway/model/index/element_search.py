"""Locating and counting elements with Navisworks' own search, which costs a seventieth of a walk.

A *regular* element has a source identity, and only Revit's collections between itself and its layer or
storey. The rule of `elements.py` makes every such node an element, so the search can count them unread. All
other nodes that may be elements are *irregular*: they are listed by key, and that rule is applied to them.
"""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import batched
from typing import NamedTuple

from nwd_gateway.model.index import ifc_names, revit
from nwd_gateway.model.index.candidate_search import (
    ITEMS_PER_OPEN_SEARCH,
    list_all_matches,
    list_query_matches,
    search_text,
)
from nwd_gateway.model.index.column_names import PropertyReference
from nwd_gateway.model.index.condition_algebra import Alternatives, combine_with_and, negate_alternatives
from nwd_gateway.model.index.host_reader import HostReader
from nwd_gateway.model.index.named_constants import list_constant_holders
from nwd_gateway.model.index.native_conditions import (
    ANY_ITEM,
    ITEM_CLASS,
    ITEM_NAME,
    REVIT_CATEGORY,
    build_search,
    compare_text,
    exclude_internal_classes,
    has_displayed_property,
    has_property,
    has_tab,
    negate_condition,
)
from nwd_gateway.model.index.upper_tree import UpperTree
from nwd_host.contract.item_queries import CountMatches, CountMatchesByRoot, CountValues, ItemQuery
from nwd_host.contract.keys import Key
from nwd_host.contract.sets import SearchCondition

NATIVE_SEARCH_THRESHOLD = 2000
"""Fewer items than this are read faster than they are searched."""
DWG_HANDLE_TAB = "LcOpDwgEntityAttrib"
_MAX_TYPE_COUNT = 300

_GLOBAL_IDS = [has_displayed_property("IFC", name) for name in ("GLOBALID", "GlobalId")]
_HANDLE = has_property(DWG_HANDLE_TAB, "LcOaNat64AttributeValue")
# A subset of what the rule treats as an identity. Each is one condition, so that the negation is one group.
_IDENTITIES = [
    has_tab(revit.ELEMENT_TABS[0]),
    *(compare_text(field, "not_equals", "") for field in (*_GLOBAL_IDS, _HANDLE)),
]
# A superset of it below an element, where an Element ID alone marks a shared definition.
_POSSIBLE_IDENTITIES = [
    *map(has_tab, (*revit.ELEMENT_TABS, DWG_HANDLE_TAB)),
    *_GLOBAL_IDS,
    *(has_displayed_property("IFC", name) for name in ("GlobalID", "globalid")),
    *(has_displayed_property(None, name) for name in ("IfcGUID", "IFCGUID", "IfcGuid")),
    *(has_property(None, name) for name in revit.IFC_GUID_PARAMETERS),
]
_HAS_IDENTITY: Alternatives = [[condition] for condition in _IDENTITIES]
_MAY_HAVE_IDENTITY: Alternatives = [[condition] for condition in _POSSIBLE_IDENTITIES]
_BELOW_COLLECTIONS = build_search([exclude_internal_classes(["LcRevitCollection"]), *_MAY_HAVE_IDENTITY], "below")
_SUBTREES = build_search([[ANY_ITEM]], "all", topmost_only=False)
_TYPED_BY_CATEGORY: Alternatives = [
    [REVIT_CATEGORY, negate_condition(compare_text(ITEM_CLASS, "wildcard", "ifc*", ignore_case=True))]
]
_OTHER_TYPE_PROPERTIES = [
    REVIT_CATEGORY,
    has_tab(revit.LEGACY_ELEMENT_TAB),
    has_displayed_property("Element", "IfcClass"),
]


class TypeCounts(NamedTuple):
    """The counts of regular elements, by the source of their `type`."""

    by_category: dict[str, int]
    by_class: dict[str, int]


class ElementSearch:
    """The searches of one revision of the properties. Methods return None where a walk is needed or faster."""

    def __init__(self, reader: HostReader, get_upper_tree: Callable[[], UpperTree]) -> None:
        self._reader = reader
        self._get_upper_tree = get_upper_tree

    @cached_property
    def item_count(self) -> int:
        return self._count(ItemQuery(steps=(_SUBTREES,)))

    @property
    def is_available(self) -> bool:
        return self._reader.has_primitive(CountMatches) and self.item_count > NATIVE_SEARCH_THRESHOLD

    @property
    def layer_keys(self) -> list[Key]:
        return self._get_upper_tree().layer_keys

    @cached_property
    def irregular_roots(self) -> list[Key] | None:
        """The topmost irregular nodes below the layers."""
        if not self.is_available or not self.layer_keys:
            return None
        return list_all_matches(self._reader, self._get_irregular_queries(), self.item_count // 4)

    @cached_property
    def irregular_keys(self) -> list[Key] | None:
        """Every node of the irregular subtrees and of the upper tree."""
        if self.irregular_roots is None:
            return None
        upper = self._get_upper_tree()
        roots = (*self.irregular_roots, *upper.object_keys)
        keys = list_all_matches(
            self._reader, [ItemQuery(within=roots, steps=(_SUBTREES,))] if roots else [], self.item_count // 10
        )
        return None if keys is None else sorted({*keys, *upper.tree.get_keys(upper.tree.all_positions)})

    @cached_property
    def regular_count(self) -> int:
        return self._count(self._regular_query)

    @cached_property
    def type_counts(self) -> TypeCounts | None:
        typed_by_class = self._select(negate_alternatives(_TYPED_BY_CATEGORY))
        by_category = self._count_values(self._select(_TYPED_BY_CATEGORY), REVIT_CATEGORY)
        if by_category is None or any(not name or name != name.strip() for name in by_category):
            return None
        if sum(by_category.values()) == self.regular_count:
            return TypeCounts(by_category, {})
        if (by_class := self._count_values(typed_by_class, ITEM_CLASS)) is None:
            return None
        if other_classes := [name for name in by_class if not ifc_names.is_ifc_class(name)]:
            has_stated_type = combine_with_and(
                [[[condition] for condition in _OTHER_TYPE_PROPERTIES], _has_class(other_classes)]
            )
            if self._count(typed_by_class.with_step(build_search(has_stated_type, "selected"))):
                return None
        return TypeCounts(by_category, by_class)

    def count_by_layer(self) -> Counter[Key]:
        """Return the number of regular elements below each of `layer_keys`."""
        counts = self._reader.call(CountMatchesByRoot(roots=tuple(self.layer_keys), search=_BELOW_COLLECTIONS))
        by_layer = Counter(dict(zip(self.layer_keys, counts, strict=True)))
        if by_layer.total() > self.regular_count:
            unidentified = self._get_irregular_queries()[0]
            by_layer.subtract(map(self.find_layer, list_query_matches(self._reader, unidentified, by_layer.total())))
        return by_layer

    def find_layer(self, key: Key) -> Key:
        """Return the member of `layer_keys` that `key` lies below."""
        return self.layer_keys[bisect_right(self.layer_keys, key) - 1]

    def list_regular(self, categories: Collection[str], classes: Collection[str], limit: int) -> list[Key]:
        """Return the first `limit` regular elements that `type_counts` has under these categories or classes."""
        by_category = [[compare_text(REVIT_CATEGORY, "equals", name)] for name in categories]
        alternatives = [
            *combine_with_and([by_category, _TYPED_BY_CATEGORY]),
            *combine_with_and([_has_class(classes), negate_alternatives(_TYPED_BY_CATEGORY)]),
        ]
        return list_query_matches(self._reader, self._select(alternatives), limit) if alternatives else []

    def list_regular_below(self, layer_keys: Sequence[Key], limit: int) -> list[Key] | None:
        """Return the regular elements below `layer_keys`, if at most `limit`."""
        query = self._regular_query.model_copy(update={"within": tuple(layer_keys)})
        return list_all_matches(self._reader, [query] if layer_keys else [], limit)

    def list_by_name(self, fragment: str, limit: int) -> list[Key] | None:
        """Return the nodes whose name contains `fragment` in any letter case, if at most `limit`."""
        return self._list_anywhere([compare_text(ITEM_NAME, "contains", fragment, ignore_case=True)], limit)

    def list_by_text(self, names: Sequence[str], fragment: str) -> list[Key] | None:
        """Return a superset of the nodes whose property of one of `names` contains `fragment`, in tree order."""
        upper = self._get_upper_tree()
        branches = sorted([*upper.layer_keys, *upper.object_keys])
        scope_size = math.ceil(len(branches) * ITEMS_PER_OPEN_SEARCH / self.item_count) or 1
        scopes = batched(branches, scope_size, strict=False)
        keys = search_text(self._reader, scopes, names, fragment, self.item_count // 10)
        return (
            None
            if keys is None
            else sorted({*keys, *set(upper.tree.get_keys(upper.tree.all_positions)).difference(branches)})
        )

    def list_constant_holders(self, properties: Sequence[PropertyReference]) -> list[Key] | None:
        """Return the nodes on which `list_by_text` can miss a value of one of `properties`."""
        return list_constant_holders(self._reader, properties, self.item_count)

    def list_unidentified_by_class(self, fragment: str, limit: int) -> list[Key] | None:
        """Return the nodes without an identity whose `type` may contain `fragment`, if at most `limit`."""
        conditions = [
            compare_text(ITEM_CLASS, "contains", fragment, ignore_case=True),
            *map(negate_condition, _IDENTITIES),
            *exclude_internal_classes(revit.FAMILY_CLASSES),
        ]
        return self._list_anywhere(conditions, limit)

    @property
    def _below_collections_query(self) -> ItemQuery:
        return ItemQuery(within=tuple(self.layer_keys), steps=(_BELOW_COLLECTIONS,))

    @property
    def _regular_query(self) -> ItemQuery:
        return self._below_collections_query.with_step(build_search(_HAS_IDENTITY, "selected"))

    def _select(self, alternatives: Alternatives) -> ItemQuery:
        return self._regular_query.with_step(build_search(alternatives, "selected"))

    def _get_irregular_queries(self) -> list[ItemQuery]:
        """Return the queries for the nodes without an identity, if there are any, and for the nested identities."""
        nested = self._regular_query.with_step(build_search(_MAY_HAVE_IDENTITY, "below"))
        if self._count(self._below_collections_query) == self.regular_count:
            return [nested]
        return [
            self._below_collections_query.with_step(build_search(negate_alternatives(_HAS_IDENTITY), "selected")),
            nested,
        ]

    def _count(self, query: ItemQuery) -> int:
        return self._reader.call(CountMatches(query=query))

    def _count_values(self, query: ItemQuery, field: SearchCondition) -> dict[str, int] | None:
        return self._reader.call(CountValues(query=query, field=field, limit=_MAX_TYPE_COUNT))

    def _list_anywhere(self, conditions: list[SearchCondition], limit: int) -> list[Key] | None:
        return list_all_matches(
            self._reader, [ItemQuery(steps=(build_search([conditions], "all", topmost_only=False),))], limit
        )


def _has_class(class_names: Collection[str]) -> Alternatives:
    return [[compare_text(ITEM_CLASS, "equals", name)] for name in class_names]
