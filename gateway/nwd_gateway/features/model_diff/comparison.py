"""The comparison of two sides as a summary and a table. The latest one is cached for its further pages."""

from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from dataclasses import field, replace
from operator import attrgetter
from typing import Literal, NamedTuple, get_args

import numpy as np

from nwd_gateway.core.pagination import Page, Row, TablePage
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.model_diff import limits, sides, snapshots
from nwd_gateway.features.model_diff.changes import (
    NO_ROW,
    ElementChange,
    ModelChangeKind,
    RevisionDiff,
    compare_revisions,
)
from nwd_gateway.features.model_diff.revision import Identities, Revision, get_model_elements, select_rows
from nwd_gateway.features.model_diff.sides import OpenSide, Side
from nwd_gateway.model.index.column import Positions, to_positions
from nwd_gateway.model.index.levels import find_models_by_name
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.values import to_json_with_unit
from nwd_gateway.session.session import Session
from nwd_host.common.errors import NwdError

_COLUMNS = ("change", "id", "name", "type", "guid", "what", "old", "new")
_MIN_TOLERANCE_M = 1e-5
_MAX_TOLERANCE_M = 1.0
_MAX_LISTED_PROPERTIES = 10
_UNLISTED_KINDS = ("undecided", "newly_exported")


class SavedSnapshot(Result):
    """A new model snapshot."""

    saved: str
    of: str
    elements: int


class SkippedProperties(Result):
    """The properties that the readers of the two sides show differently."""

    properties: int
    such_as: Sequence[str]


class NewlyExported(Result):
    """The properties that the later export writes and the earlier did not, with the most frequent by value count."""

    properties: int
    values: int
    such_as: dict[str, int]


class MapConversionPair(Result):
    """The non-default fields of two `ReferenceSystem`s."""

    old: dict[str, object]
    new: dict[str, object]


class ComparisonSummary(Result):
    """The counts of changed elements, and the changes that apply to a whole model."""

    before: str
    after: str
    tolerance: float
    units: str
    counts: dict[str, int]
    shifted: dict[str, list[float]] = field(default_factory=dict)
    matched_by_position: Sequence[str] = ()
    map_conversion_changed: dict[str, MapConversionPair] = field(default_factory=dict)
    undecided: int = 0
    most_changed_properties: dict[str | None, int] = field(default_factory=dict)
    newly_exported: NewlyExported | None = None
    not_compared: SkippedProperties | None = None
    notes: Sequence[str] = ()


class ModelComparison(Result):
    """A page of the changes between two sides."""

    summary: ComparisonSummary = field(metadata=INLINE)
    handles: dict[ModelChangeKind, str] = field(default_factory=dict)
    table: TablePage = field(metadata=INLINE)


class _Options(NamedTuple):
    tolerance: float
    models: tuple[str, ...]
    properties: tuple[str, ...]
    with_geometry: bool
    with_properties: bool
    lists_newly_exported: bool


class _SideElements(NamedTuple):
    identities: Identities
    positions: Positions | None
    """None unless the side is in the open document."""


class _Comparison(NamedTuple):
    cache_key: Hashable
    summary: ComparisonSummary
    changes: dict[ModelChangeKind, list[ElementChange]]
    positions: dict[ModelChangeKind, Positions]
    """The changed elements that are in the open document."""
    old: _SideElements
    new: _SideElements


class _ComparisonCache:
    """A session's most recent comparison."""

    latest: _Comparison | None = None


def save_snapshot(session: Session, name: str, side: str | None) -> SavedSnapshot:
    """Store `side`, or the open document of `session`, as the snapshot `name`."""
    snapshots.check_name_unused(path := snapshots.get_snapshot_path(name))
    with ExitStack() as hosts:
        revision = sides.read_side(session, sides.resolve_side(session, side), hosts)
        snapshots.write_snapshot(path, revision)
    return SavedSnapshot(saved=snapshots.format_snapshot_reference(path), of=revision.title, elements=len(revision))


def compare_sides(
    session: Session,
    before: str,
    after: str | None,
    tolerance: float,
    only: ModelChangeKind | Literal["geometry"] | None,
    page: Page,
    models: Sequence[str] = (),
    properties: Sequence[str] = (),
) -> ModelComparison:
    """Compare the side `before` with `after`, or with the open document, within `tolerance` meters.

    The table is `page` of the changes of the kind `only`, or of every kind but `undecided` and `newly_exported`.
    `models` limits the comparison to those files. `properties` limits it to those, with geometry if `only` asks for it.
    """
    if not 0 <= tolerance <= _MAX_TOLERANCE_M:
        message = f"tolerance must be from 0 to 1 m. Received {tolerance:g} m."
        raise NwdError("INVALID_ARGUMENT", message, 'Write it with a unit: "5 mm".')
    old, new = sides.resolve_side(session, before), sides.resolve_side(session, after)
    if isinstance(old, OpenSide) and isinstance(new, OpenSide) and old.model.get_index() is not new.model.get_index():
        raise NwdError("DOCUMENT_CHANGED", "The document has just changed.", "Repeat the call.")
    cache = session.caches.get(_ComparisonCache)
    options = _Options(
        tolerance=max(tolerance, _MIN_TOLERANCE_M),
        models=tuple(models),
        properties=tuple(properties),
        with_geometry=not properties or only in ("geometry", "moved", "reshaped", "undecided"),
        with_properties=bool(properties) or only != "geometry",
        lists_newly_exported=only == "newly_exported",
    )
    cache_key = (sides.get_state_token(old), sides.get_state_token(new), options)
    if (comparison := cache.latest) is None or comparison.cache_key != cache_key:
        comparison = cache.latest = _run_comparison(session, old, new, options, cache_key)
    model = next((side.model for side in (new, old) if isinstance(side, OpenSide)), None)
    kinds: list[ModelChangeKind] = [kind for kind in comparison.changes if kind not in _UNLISTED_KINDS]
    if only == "geometry":
        kinds = [kind for kind in kinds if kind != "guid"]
    elif only:
        kinds = [only]
    elif properties:
        kinds = ["property"]
    changes = [change for kind in kinds for change in comparison.changes[kind]]
    rows = [_build_row(model, comparison, change) for change in changes[page.get_slice(len(changes))]]
    handles = {
        kind: model.create_handle(Items(model.get_index(), positions))
        for kind, positions in comparison.positions.items()
        if model and len(positions)
    }
    table = page.build_table(_COLUMNS, rows, len(changes))
    return ModelComparison(summary=comparison.summary, handles=handles, table=table)


def _run_comparison(session: Session, old: Side, new: Side, options: _Options, cache_key: Hashable) -> _Comparison:
    with ExitStack() as hosts:
        before = sides.read_side(session, old, hosts, with_properties=options.with_properties)
        if isinstance(new, OpenSide) and new.model_index is None:
            new = _narrow_open_side(new.model, old, before, options.models)
        after = sides.read_side(session, new, hosts, with_properties=options.with_properties)
        old_rows = new_rows = None
        if options.models:
            old_rows, new_rows = limits.find_model_rows(before, after, options.models)
            before, after = select_rows(before, old_rows), select_rows(after, new_rows)
        if options.properties:
            before, after = limits.select_properties(before, after, options.properties)
        elif not options.with_properties:
            before, after = replace(before, properties={}), replace(after, properties={})
        diff = compare_revisions(
            before,
            after,
            options.tolerance,
            with_geometry=options.with_geometry,
            new_properties="list" if options.lists_newly_exported else "compare" if options.properties else "count",
        )
    old_elements, new_elements = _get_side_elements(old, before, old_rows), _get_side_elements(new, after, new_rows)
    changes: dict[ModelChangeKind, list[ElementChange]] = {kind: [] for kind in get_args(ModelChangeKind)}
    for change in sorted(diff.changes, key=attrgetter("new_row", "old_row")):
        changes[change.kind].append(change)
    positions = {}
    for kind, kind_changes in changes.items():
        candidates = (_find_position(change, old_elements, new_elements) for change in kind_changes)
        positions[kind] = np.unique(to_positions(position for position in candidates if position is not None))
    summary = _build_summary(before, after, options, diff, changes)
    return _Comparison(cache_key, summary, changes, positions, old_elements, new_elements)


def _narrow_open_side(model: Model, old: Side, before: Revision, names: Sequence[str]) -> OpenSide:
    """Return the part of `model` to read, which is one file if `names` or `before` denote one."""
    excluded_index = old.model_index if isinstance(old, OpenSide) else None
    indexes = find_models_by_name(model.list_models(), names[0]) if len(names) == 1 else []
    if len(indexes) == 1 and indexes != [excluded_index]:
        return OpenSide(model, indexes[0])
    return sides.find_counterpart(model, before, excluded_index=excluded_index)


def _get_side_elements(side: Side, revision: Revision, rows: Positions | None) -> _SideElements:
    positions = get_model_elements(side.model, side.model_index).positions if isinstance(side, OpenSide) else None
    return _SideElements(revision.identities, positions if positions is None or rows is None else positions[rows])


def _build_summary(
    before: Revision,
    after: Revision,
    options: _Options,
    diff: RevisionDiff,
    changes: dict[ModelChangeKind, list[ElementChange]],
) -> ComparisonSummary:
    counts: dict[str, int] = {kind: len({(c.old_row, c.new_row) for c in group}) for kind, group in changes.items()}
    undecided_count = counts.pop("undecided")
    # A count of zero would say that they were compared.
    uncompared = [*("moved", "reshaped") * (not options.with_geometry), *["property"] * (not options.with_properties)]
    counts = {kind: count for kind, count in counts.items() if kind not in ("newly_exported", *uncompared)}
    matched_count = sum(matching.pairs.shape[1] for matching in diff.matchings.values())
    changed_rows = {
        change.new_row
        for change in diff.changes
        if NO_ROW not in (change.old_row, change.new_row) and change.kind != "newly_exported"
    }
    new_counts = Counter(diff.newly_exported)
    newly_exported = NewlyExported(
        properties=len(new_counts),
        values=new_counts.total(),
        such_as=dict(new_counts.most_common(_MAX_LISTED_PROPERTIES)),
    )
    # Adding zero turns -0.0 into 0.0.
    shifts = {name: (m.shift.round(4) + 0.0).tolist() for name, m in diff.matchings.items() if m.shift.any()}
    by_position = [name for name, matching in diff.matchings.items() if matching.by_position]
    property_counts = Counter(change.attribute for change in changes["property"])
    skipped = SkippedProperties(properties=len(diff.not_compared), such_as=diff.not_compared[:_MAX_LISTED_PROPERTIES])
    conditions_by_note = {
        "A shifted model moved as a whole; only what moved besides is listed.": shifts,
        "Few or no GUIDs were kept, so elements were matched by type and position.": by_position,
        "The two sides have different readers; properties that those show differently are left out.": diff.not_compared,
        "Newly exported properties are not counted as changes. only=newly_exported lists them.": new_counts,
        "The model has another position on the map; rows compare its own coordinates.": diff.map_changes,
        "The snapshot's older mesher could explain the other shape of these elements."
        " only=undecided lists them. Save a new snapshot.": undecided_count,
    }
    return ComparisonSummary(
        before=before.title,
        after=after.title,
        tolerance=options.tolerance,
        units="m",
        counts=counts | {"unchanged": matched_count - len(changed_rows)},
        shifted=shifts,
        matched_by_position=by_position,
        map_conversion_changed={
            name: MapConversionPair(
                old=change.old.model_dump(exclude_defaults=True), new=change.new.model_dump(exclude_defaults=True)
            )
            for name, change in diff.map_changes.items()
        },
        undecided=undecided_count,
        most_changed_properties=dict(property_counts.most_common(_MAX_LISTED_PROPERTIES)),
        newly_exported=newly_exported if new_counts else None,
        not_compared=skipped if diff.not_compared else None,
        notes=[note for note, condition in conditions_by_note.items() if condition],
    )


def _find_position(change: ElementChange, old: _SideElements, new: _SideElements) -> int | None:
    for side, row in ((new, change.new_row), (old, change.old_row)):
        if row != NO_ROW and side.positions is not None:
            return int(side.positions[row])
    return None


def _build_row(model: Model | None, comparison: _Comparison, change: ElementChange) -> Row:
    side, row = (comparison.old, change.old_row) if change.new_row == NO_ROW else (comparison.new, change.new_row)
    position = _find_position(change, comparison.old, comparison.new)
    item_id = model.get_index().get_ids(to_positions([position]))[0] if model and position is not None else None
    texts = (column[row] or None for column in (side.identities.name, side.identities.type, side.identities.guid))
    return change.kind, item_id, *texts, change.attribute, to_json_with_unit(change.old), to_json_with_unit(change.new)
