"""The counts of a model's items and elements."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np

from nwd_gateway.core.results import Result
from nwd_gateway.model.index import ifc_names, revit
from nwd_gateway.model.index.column import Column, mask_to_positions
from nwd_gateway.model.index.elements import NO_ELEMENT, format_type_name
from nwd_gateway.model.index.files import find_model_index
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.values import round_conversion_error, to_text
from nwd_host.contract.bulk_reads import Value
from nwd_host.contract.document import CountSelection

_MAX_TYPE_COUNT = 200
_NO_VALUE = "(none)"


class LevelElevation(Result):
    name: str
    elevation: float


class ModelStatistics(Result):
    items: int
    models: int
    selection: int
    elements: int
    spaces: int
    by_model: dict[str, int]
    by_type: dict[str, int]
    by_level: dict[str, int]
    levels: list[LevelElevation]
    units: dict[str, str]
    reference_model: str | None = None
    types_not_shown: str | None = None


class _Counts(NamedTuple):
    item_count: int
    space_count: int
    by_type: Counter[str]
    by_level: Counter[str]
    by_model: Counter[str]


def count_values(column: Column) -> dict[str, int]:
    """Return the number of items with each value of `column`, most common first."""
    counts = np.bincount(column.codes)
    codes = mask_to_positions(counts > 0)
    codes = codes[np.argsort(-counts[codes], kind="stable")]
    names = (_NO_VALUE if value is None else to_text(value) for value in column.decode(codes))
    return dict(zip(names, counts[codes].tolist(), strict=True))


def compute_model_statistics(model: Model) -> ModelStatistics:
    """Count the items and elements of `model`, and list its levels with their elevations in meters."""
    counts = model.memoize("statistics", partial(_count_elements, model))
    levels, models = model.get_levels(), model.list_models()
    by_type, by_level = (+counts.by_type).most_common(), dict((+counts.by_level).most_common())
    reference_index = levels.reference_model_index if levels.levels else None
    omitted_count = len(by_type) - _MAX_TYPE_COUNT
    return ModelStatistics(
        items=counts.item_count,
        models=len(models),
        selection=model.call(CountSelection()),
        elements=counts.by_type.total(),
        spaces=counts.space_count,
        by_model=dict((+counts.by_model).most_common()),
        by_type=dict(by_type[:_MAX_TYPE_COUNT]),
        by_level={level.name: by_level[level.name] for level in levels.levels if level.name in by_level} | by_level,
        levels=[
            LevelElevation(name=level.name, elevation=round_conversion_error(level.elevation))
            for level in levels.levels
        ],
        units={"elevation": "m"},
        reference_model=None if reference_index is None else models[reference_index].name,
        types_not_shown=f"{omitted_count}; nwd_summarize_items lists them all" if omitted_count > 0 else None,
    )


def _is_space(type_name: Value) -> bool:
    return type_name == "IfcSpace" or revit.is_space_category(type_name)


def _count_elements(model: Model) -> _Counts:
    return _count_by_search(model) or _count_nodes(model.get_all_items())


def _count_nodes(nodes: Items) -> _Counts:
    """Count the elements that are among `nodes`."""
    index = nodes.index
    owners = index.elements.find_distinct_owners(nodes.positions)
    owners = owners[index.tree.to_mask(nodes.positions)[owners]]
    is_space_or_site = index.elements.is_space_or_site[owners]
    space_count = int(index.read_column("type", owners[is_space_or_site]).test_values(_is_space).sum())
    columns = index.read_columns(["type", "level", "model"], owners[~is_space_or_site])
    return _Counts(nodes.total, space_count, *(Counter(count_values(column)) for column in columns))


def _count_by_search(model: Model) -> _Counts | None:
    """Count the irregular elements by reading them, and add the native search's counts of the regular ones."""
    search = model.element_search
    if search.irregular_keys is None or (types := search.type_counts) is None:
        return None
    irregular = model.read_items_without_walk(search.irregular_keys)
    tree, elements = irregular.index.tree, irregular.index.elements
    # Whether an object above a layer is an element depends on the nodes below that layer, which are unread.
    owners = elements.get_owners(tree.expand_ancestors(tree.get_positions(search.layer_keys)))
    is_nested_container = any(name.lower() in ifc_names.CONTAINERS for name in types.by_class)
    if is_nested_container or not elements.is_space_or_site[owners[owners != NO_ELEMENT]].all():
        return None

    levels, models, by_layer = model.get_levels(), model.list_models(), search.count_by_layer()
    storey_levels = {storey.key: levels.get_storey_level(storey) for storey in levels.storeys}
    undecided_layers = [
        key for key, count in by_layer.items() if count and levels.levels and not storey_levels.get(key)
    ]
    if (undecided_keys := search.list_regular_below(undecided_layers, search.item_count // 10)) is None:
        return None
    space_classes = [name for name in types.by_class if name.lower() in ifc_names.SPACES_AND_SITES]
    space_categories = list(filter(revit.is_space_category, types.by_category))
    space_keys = search.list_regular(space_categories, space_classes, search.regular_count)
    by_layer.subtract(map(search.find_layer, space_keys))

    counts = _count_nodes(irregular)
    space_count = counts.space_count
    for name, count in (*types.by_category.items(), *types.by_class.items()):
        type_name = to_text(format_type_name(name))
        if name not in (*space_categories, *space_classes):
            counts.by_type[type_name] += count
        elif _is_space(type_name):
            space_count += count
    for key, count in by_layer.items():
        counts.by_model[models[find_model_index(models, key)].name] += count
        if key not in undecided_layers:
            level = storey_levels.get(key)
            counts.by_level[_NO_VALUE if level is None else level] += count
    if keys := sorted(set(undecided_keys).difference(space_keys)):
        counts.by_level.update(count_values(model.read_items_without_walk(keys).read_column("level")))
    return counts._replace(item_count=search.item_count, space_count=space_count)
