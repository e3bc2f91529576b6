"""Hidden items and appearance overrides, as the project file stores them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nwd_host.contract.keys import Key
from nwd_host.contract.visibility import AppearanceOverride, RgbColor
from nwd_host.ifc.document import IfcDocument, Item, ItemRef, Section
from nwd_host.ifc.tree import REPRESENTATION_INDEX

SPATIAL_VOLUME_CLASSES = frozenset({"IfcSpace", "IfcSpatialZone", "IfcExternalSpatialElement"})
"""These would occlude the building, so they are drawn and overridden only when they are selected directly."""


class Override(NamedTuple):
    color: RgbColor | None = None
    transparency: float | None = None

    def merge_paint(self, paint: AppearanceOverride) -> Override:
        """Return this override with the values that `paint` sets."""
        transparency = self.transparency if paint.transparency is None else paint.transparency
        return Override(paint.colour or self.color, transparency)

    def to_paint(self, keys: list[Key]) -> AppearanceOverride:
        """Return the contract's form of this override on the items `keys`."""
        return AppearanceOverride(keys=keys, colour=self.color, transparency=self.transparency)


class OverrideGroup(NamedTuple):
    override: Override
    items: list[ItemRef]
    """Items with their own geometry. An item is in at most one group."""


class Visibility(Section):
    section_name = "visibility"
    advances_revision = False
    hidden: tuple[ItemRef, ...] = ()


class Appearance(Section):
    section_name = "appearance"
    advances_revision = False
    painted: tuple[OverrideGroup, ...] = ()


class Highlights:
    """Temporary overrides, which are neither saved nor undone."""

    paints: Sequence[AppearanceOverride] = ()
    tree_revision = ""


def get_highlights(document: IfcDocument) -> Sequence[AppearanceOverride]:
    """Return the highlights of `document`; none if its tree has changed since they were set."""
    highlights = document.get_view_state(Highlights)
    return highlights.paints if highlights.tree_revision == document.clock.current.tree else ()


def iterate_paintable_items(item: Item, *, include_volumes: bool = False) -> Iterator[Item]:
    """Yield the items with geometry in the subtree of `item`; spaces below it only with `include_volumes`."""
    entities = item.model.tree.entities
    for position in item.model.tree.get_subtree(item.position):
        ifc_class = entities[position].is_a() if position else "IfcProject"
        is_included = include_volumes or position == item.position or ifc_class not in SPATIAL_VOLUME_CLASSES
        if (
            is_included
            and ifc_class != "IfcProject"
            and entities[position].get_argument(REPRESENTATION_INDEX) is not None
        ):
            yield Item(item.model, position)


def index_overrides(groups: Iterable[OverrideGroup]) -> dict[ItemRef, Override]:
    """Return the override of each item in `groups`."""
    return {ref: group.override for group in groups for ref in group.items}


def group_overrides(overrides: dict[ItemRef, Override]) -> tuple[OverrideGroup, ...]:
    """Group the items of `overrides` by their override, and omit those whose override is empty."""
    groups = defaultdict(list)
    for ref, override in overrides.items():
        groups[override].append(ref)
    return tuple(OverrideGroup(override, refs) for override, refs in groups.items() if override != Override())


def apply_paints(
    document: IfcDocument, overrides: dict[ItemRef, Override], paints: Iterable[AppearanceOverride]
) -> dict[ItemRef, Override]:
    """Return a copy of `overrides` with `paints` applied, in order, to the items of `document`."""
    result, empty = dict(overrides), Override()
    for paint in paints:
        for key in paint.keys:
            for ref in map(document.get_ref, iterate_paintable_items(document.get_item(key))):
                result[ref] = result.get(ref, empty).merge_paint(paint)
    return result
