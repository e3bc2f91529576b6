"""Saves sets atomically, as one undo step."""

from collections.abc import Sequence
from dataclasses import field
from functools import cache
from typing import Any, NamedTuple

from nwd_gateway.core.arguments import ToolSignature
from nwd_gateway.core.jobs import report_progress
from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.item_arguments import describe_empty_references
from nwd_gateway.features.sets.evaluator import SetEvaluator
from nwd_gateway.features.sets.translation import SearchTranslator
from nwd_gateway.model.filters.arguments import Criteria
from nwd_gateway.model.filters.search_notes import SearchNotes
from nwd_gateway.model.index.condition_algebra import InexpressibleSearchError
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_gateway.model.items.references import ItemIds, resolve_references
from nwd_gateway.model.saved_items.truncated_table import TruncatedTable, truncate_table
from nwd_host.common.errors import NwdError
from nwd_host.contract.saved_items import SavedId, Slot
from nwd_host.contract.sets import FilterSearch, RunSearch, SaveSet, SetContent

SET_LIMIT = 5000


class SetDefinition(Criteria):
    """One set: a search by `filters` within `scope`, or the fixed `item_ids`."""

    name: str = ""
    topmost_only: bool = False
    item_ids: ItemIds = ()


class SavedSet(Result):
    """The result of saving one set. In a dry run, `id` is None."""

    id: SavedId | None
    path: str
    kind: str
    count: int
    notes: SearchNotes = field(metadata=INLINE)
    dry_run: bool = False
    undo: UndoStep | None = field(default=None, metadata=INLINE)


class SavedSets(Result):
    """The result of saving several sets. `empty` counts those without items."""

    table: TruncatedTable = field(metadata=INLINE)
    empty: int
    dry_run: bool = False
    undo: UndoStep | None = field(default=None, metadata=INLINE)


class _PlannedSet(NamedTuple):
    edit: SaveSet
    path: str
    kind: str
    total: int
    notes: SearchNotes


def parse_definitions(raw_definitions: Sequence[dict[str, Any]]) -> list[SetDefinition]:
    """Parse each of `raw_definitions` with the same coercion and validation as a tool's arguments."""
    return [_get_definition_signature().parse_arguments(arguments)["definition"] for arguments in raw_definitions]


@cache
def _get_definition_signature() -> ToolSignature:
    def define_set(session: object, definition: SetDefinition) -> None: ...

    return ToolSignature("A set", define_set)


def save_sets(
    model: Model, definitions: Sequence[SetDefinition], *, overwrite: bool, dry_run: bool
) -> SavedSet | SavedSets:
    """Save all of `definitions` in `model`, or none if one is invalid.

    `overwrite` replaces sets with the same path, and `dry_run` only evaluates the sets.
    """
    if len(definitions) > SET_LIMIT:
        message = f"At most {SET_LIMIT:,} sets can be saved at once. Received {len(definitions):,}."
        raise NwdError("INVALID_ARGUMENT", message, "Split the list.")
    planner = _SetPlanner(model)
    planned: dict[SavedId, _PlannedSet] = {}
    for index, definition in enumerate(definitions):
        report_progress("Checking the sets", index, len(definitions))
        try:
            slot = planner.tree.reserve_slot(definition.name, overwrite=overwrite)
            if slot.id in planned:
                message = f"name={definition.name[:80]!r} is given twice."
                raise NwdError("INVALID_ARGUMENT", message, "Give each set its own name.")
            planned[slot.id] = planner.plan_set(slot, definition)
        except NwdError as error:
            if len(definitions) > 1:
                error.message = f"Set {index + 1} ({definition.name[:80]!r}): {error.message} No set was saved."
            raise

    plans = list(planned.values())
    label = f"Save set {plans[0].edit.slot.name}" if len(plans) == 1 else f"Save {len(plans)} sets"
    ids: list[SavedId | None] = [None] * len(plans)
    undo = None
    if not dry_run:
        outcome = model.apply_edits(label, [*planner.tree.new_folders, *(plan.edit for plan in plans)])
        ids, undo = outcome.results[-len(plans) :], outcome.undo
    if len(plans) == 1:
        plan = plans[0]
        return SavedSet(
            id=ids[0], path=plan.path, kind=plan.kind, count=plan.total, notes=plan.notes, dry_run=dry_run, undo=undo
        )
    rows = [(saved_id, plan.path, plan.kind, plan.total) for saved_id, plan in zip(ids, plans, strict=True)]
    table = truncate_table(("id", "path", "kind", "count"), rows)
    return SavedSets(table=table, empty=sum(not plan.total for plan in plans), dry_run=dry_run, undo=undo)


class _SetPlanner:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._evaluator = SetEvaluator(model)
        self._translator = SearchTranslator(self._evaluator)
        self.tree = self._evaluator.tree

    def plan_set(self, slot: Slot, definition: SetDefinition) -> _PlannedSet:
        if bool(definition.filters or definition.scope) == bool(definition.item_ids):
            hint = "Give filters (and scope) for a live search set, or item_ids for a fixed one."
            message = (
                f"A set needs either filters or item_ids. Received {len(definition.filters)} filters,"
                f" scope={list(definition.scope)!r:.200} and item_ids={list(definition.item_ids)!r:.200}."
            )
            raise NwdError("INVALID_ARGUMENT", message, hint)
        notes = SearchNotes()
        if definition.item_ids:
            items = resolve_references(self._model, definition.item_ids)
            if not items.total:
                message = describe_empty_references(definition.item_ids)
                raise NwdError("INVALID_ARGUMENT", message, "Select or find some items first.")
            if definition.topmost_only:
                items = items.select_topmost()
            content = SetContent(keys=items.get_keys())
            self._evaluator.register_planned_scope(slot.id, ())
        else:
            filters = [item_filter.model_dump(mode="json", exclude_defaults=True) for item_filter in definition.filters]
            search = FilterSearch(filters=filters, match=definition.match, topmost_only=definition.topmost_only)
            content = self._build_search_content(slot, search, definition.scope)
            matches = self._evaluator.run_filter_search(search, content, strict=True)
            items, notes = matches.items, matches.notes
            if self._model.has_primitive(RunSearch):
                try:
                    content = content.model_copy(update={"search": self._translator.translate(search, content, items)})
                except InexpressibleSearchError as reason:
                    raise NwdError(
                        "UNSUPPORTED",
                        f"Navisworks cannot store these filters as a search set: {reason}.",
                        "Filter on the model's own properties and narrow with scope (a storey's id, model:<file>), "
                        "or pass the handle from nwd_find_items as item_ids for a fixed set.",
                    ) from None
        self._evaluator.register_planned_items(slot.id, items)
        kind = "search" if content.search else "selection"
        return _PlannedSet(SaveSet(slot=slot, content=content), self.tree.get_path(slot), kind, items.total, notes)

    def _build_search_content(self, slot: Slot, search: FilterSearch, scope: Sequence[str]) -> SetContent:
        """Store the sets in `scope` by id, so that the search follows their changes; resolve other references now."""
        set_references = [reference for reference in scope if reference.lstrip().lower().startswith("set:")]
        in_sets = tuple(self._evaluator.find_entry(reference.partition(":")[2]).id for reference in set_references)
        if not self._evaluator.register_planned_scope(slot.id, in_sets):
            message = f"scope={set_references!r:.200} would make the set {slot.name[:80]!r} search in itself."
            raise NwdError("INVALID_ARGUMENT", message, "Choose another scope or name.")
        keys = None
        if other_references := [reference for reference in scope if reference not in set_references]:
            keys = resolve_references(self._model, other_references).select_topmost().get_keys()
        return SetContent(search=search, keys=keys, in_sets=in_sets)
