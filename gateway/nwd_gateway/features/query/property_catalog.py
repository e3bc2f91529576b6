"""The properties of a set of items, with their item counts and most common values."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from nwd_gateway.core.pagination import Page, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.model.index.column import Positions
from nwd_gateway.model.index.column_names import format_property_name
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.property_names import select_stratified_sample
from nwd_gateway.model.index.values import get_unit, get_value_type, round_value, to_json_value, to_text
from nwd_host.contract.bulk_reads import Value

SAMPLING_THRESHOLD = 4000
_RANDOM_SAMPLE_SIZE = 1500
_STRATIFIED_SAMPLE_SIZE = 500
_DEFAULT_VALUE_COUNT = 3
_DETAILED_VALUE_COUNT = 25
_TRACKED_VALUE_COUNT = 5000
_MAX_TEXT_LENGTH = 60
_SAMPLING_NOTE = (
    f"From a sample of about {_RANDOM_SAMPLE_SIZE + _STRATIFIED_SAMPLE_SIZE} items: counts are estimates, and a rare "
    "property may be missing. Narrow the scope or pass exact=true."
)


@dataclass
class PropertyCounts:
    item_count: int = 0
    random_sample_count: int = 0
    values: Counter[Value] = field(default_factory=Counter)
    is_appearance: bool = False
    """The counts stay cached while the user hides and colors items, so such values are omitted."""
    names: set[str] = field(default_factory=set)
    """The case-folded display and internal names, for `search`."""


class PropertyCatalog(Result):
    table: TablePage = field(metadata=INLINE)
    items_in_scope: int
    sampled: bool
    note: str | None = None


def list_properties(model: Model, scope: Items, search: str, *, exact: bool, page: Page) -> PropertyCatalog:
    """Return `page` of the properties of `scope` whose names contain every word of `search`.

    A scope above `SAMPLING_THRESHOLD` items is sampled unless `exact` is set.
    """
    is_sampled = not exact and scope.total > SAMPLING_THRESHOLD
    cache_key = f"properties of {model.create_handle(scope)}, sampled: {is_sampled}"
    counts_by_name = model.memoize(cache_key, partial(_count_properties, scope, is_sampled))
    words = search.casefold().split()
    names = [
        name
        for name, counts in counts_by_name.items()
        if all(any(word in alias for alias in counts.names) for word in words)
    ]
    names.sort(key=str.casefold)
    value_count = _DETAILED_VALUE_COUNT if len(names) <= 5 else _DEFAULT_VALUE_COUNT
    scale = scope.total / _RANDOM_SAMPLE_SIZE if is_sampled else 0
    rows = [_build_row(name, counts_by_name[name], scale, value_count) for name in names[page.get_slice(len(names))]]
    return PropertyCatalog(
        table=page.build_table(["property", "type", "unit", "items", "commonest"], rows, len(names)),
        items_in_scope=scope.total,
        sampled=is_sampled,
        note=_SAMPLING_NOTE if is_sampled else None,
    )


def _select_samples(scope: Items) -> tuple[Positions, Positions]:
    """Return the sample and its random part, which gives the estimates. The stratified part finds rare properties."""
    random_sample = np.random.default_rng(0).choice(scope.positions, _RANDOM_SAMPLE_SIZE, replace=False)
    stratified_sample = select_stratified_sample(scope.index.tree, scope.positions, _STRATIFIED_SAMPLE_SIZE)
    return np.union1d(random_sample, stratified_sample), random_sample


def _count_properties(scope: Items, is_sampled: bool) -> dict[str, PropertyCounts]:
    positions, random_sample = _select_samples(scope) if is_sampled else (scope.positions, scope.positions[:0])
    is_random = scope.index.tree.to_mask(random_sample)
    counts_by_name: defaultdict[str, PropertyCounts] = defaultdict(PropertyCounts)
    for batch, value_slice in scope.index.properties.scan_slices(positions):
        values = list(map(round_value, value_slice.values))
        for hits in value_slice.hits:
            spelling, name = hits.spelling, format_property_name(hits.spelling)
            counts = counts_by_name[name]
            counts.names.update(map(str.casefold, (name, spelling.internal_category, spelling.internal_name)))
            counts.item_count += len(hits.items)
            counts.random_sample_count += int(is_random[batch[hits.items]].sum())
            counts.values.update(map(values.__getitem__, hits.values))
            counts.is_appearance = hits.appearance
            if len(counts.values) > 2 * _TRACKED_VALUE_COUNT:
                counts.values = Counter(dict(counts.values.most_common(_TRACKED_VALUE_COUNT)))
    return dict(counts_by_name)


def _build_row(name: str, counts: PropertyCounts, scale: float, value_count: int) -> list[object]:
    values = [value for value in counts.values if value != ""] or [""]
    units = sorted(set(filter(None, map(get_unit, values))))
    item_count = max(counts.item_count, round(counts.random_sample_count * scale))
    most_common = [
        [_truncate_value(value), round(count * item_count / counts.item_count) if count > 1 else 1]
        for value, count in counts.values.most_common(0 if counts.is_appearance else value_count)
    ]
    return [name, "|".join(sorted(set(map(get_value_type, values)))), "|".join(units) or None, item_count, most_common]


def _truncate_value(value: Value) -> object:
    return text[:_MAX_TEXT_LENGTH] + "…" if len(text := to_text(value)) > _MAX_TEXT_LENGTH else to_json_value(value)
