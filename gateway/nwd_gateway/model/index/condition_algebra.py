"""Navisworks' search conditions in disjunctive normal form: alternatives, each of conditions that must all hold."""

from collections.abc import Iterable
from itertools import chain, product

from nwd_gateway.model.index.values import round_conversion_error
from nwd_host.contract.sets import NativeSearch, SearchCondition, SearchOption

Alternatives = list[list[SearchCondition]]

SEARCH_UNITS = ("m", "m2", "m3", "deg")
CONDITION_LIMIT = 2000

_TEST_SYMBOLS = {
    "attrib": "exists",
    "no_attrib": "missing",
    "prop": "exists",
    "no_prop": "missing",
    "equals": "=",
    "not_equals": "≠",
    "less_than": "<",
    "less_equal": "<=",
    "greater_equal": ">=",
    "greater_than": ">",
}


class InexpressibleSearchError(Exception):
    """Navisworks' search cannot express some filters. The message gives the reason."""


def combine_with_and(parts: Iterable[Alternatives]) -> Alternatives:
    """Return the conjunction of `parts`. Raise `InexpressibleSearchError` above `CONDITION_LIMIT` conditions."""
    groups: Alternatives = [[]]
    for part in parts:
        if sum(map(len, groups)) * len(part) + sum(map(len, part)) * len(groups) > CONDITION_LIMIT:
            raise InexpressibleSearchError(f"it would need more than {CONDITION_LIMIT:,} conditions")
        groups = [[*left, *right] for left, right in product(groups, part)]
    return groups


def combine_with_or(parts: Iterable[Alternatives]) -> Alternatives:
    """Return the disjunction of `parts`, within the same limit as `combine_with_and`."""
    return combine_with_and([list(chain.from_iterable(parts))])


def negate_alternatives(groups: Alternatives) -> Alternatives:
    """Return the negation of `groups`, by De Morgan's laws."""
    return combine_with_and(
        [[replace_options(condition, condition.options ^ SearchOption.NEGATE)] for condition in group]
        for group in groups
    )


def replace_options(condition: SearchCondition, options: int) -> SearchCondition:
    """Return a copy of `condition` with the `Option` flags `options`."""
    return condition.model_copy(update={"options": int(options)})


def flatten_alternatives(groups: Alternatives) -> list[SearchCondition]:
    """Return `groups` as Navisworks lists them: START_GROUP marks the first condition of each later group."""
    return [
        replace_options(condition, condition.options | SearchOption.START_GROUP)
        if group_index and not index
        else condition
        for group_index, group in enumerate(groups)
        for index, condition in enumerate(group)
    ]


def split_alternatives(search: NativeSearch) -> Alternatives:
    """Return the conditions of `search` as alternatives."""
    groups: Alternatives = []
    for condition in search.conditions:
        if not groups or condition.options & SearchOption.START_GROUP:
            groups.append([])
        groups[-1].append(condition)
    return groups


def describe_search(search: NativeSearch) -> str:
    """Return the conditions of `search` as one line of text."""
    return " OR ".join(" AND ".join(map(_describe_condition, group)) for group in split_alternatives(search))


def _describe_condition(condition: SearchCondition) -> str:
    names = "::".join(name.display or name.internal for name in (condition.category, condition.property) if name)
    symbol, value = _TEST_SYMBOLS.get(condition.test, condition.test), condition.value
    data = round_conversion_error(value.data) if isinstance(value.data, float) else value.data
    operand = "" if symbol in ("exists", "missing", "never") else repr(data)
    parts = (
        "NOT" if condition.options & SearchOption.NEGATE else "",
        names,
        symbol,
        operand,
        value.kind * (value.kind in SEARCH_UNITS),
    )
    return " ".join(filter(None, parts))
