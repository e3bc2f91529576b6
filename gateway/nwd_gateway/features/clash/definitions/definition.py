"""Creating and editing clash tests."""

from collections.abc import Sequence
from dataclasses import field
from itertools import combinations
from typing import Any, NamedTuple

from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.definitions.sides import SideResolver
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.results.arguments import ClashFilter, Review
from nwd_gateway.features.clash.results.notes import IgnoreRules, ReviewRule, TestNote, parse_note
from nwd_gateway.features.clash.results.records import ResultSet
from nwd_gateway.features.clash.reviews.review_edits import ReviewChange, plan_edits
from nwd_gateway.features.clash.snapshot_capture import take_snapshot
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_gateway.model.saved_items import paths
from nwd_gateway.model.saved_items.tree import SavedItems
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import ClashTest, ClashType, SaveClashTest
from nwd_host.contract.primitive import Edit
from nwd_host.contract.saved_items import Slot

MATRIX_LIMIT = 40
PRIORITY_RULE = "matrix priority"
DEFAULT_TOLERANCES: dict[ClashType, float] = {"clearance": 0.05, "duplicate": 0.001}
_DEFAULT_TOLERANCE_M = 0.01
_IGNORE_HINT = "Use same_file, same_assembly, set:<path>, same_set:<path>, or none to clear them."


class ClashTestDefinition(NamedTuple):
    """A requested test. An omitted field keeps its current value, or gets its default."""

    name: str
    a: Sequence[str] = ()
    b: Sequence[str] = ()
    type: ClashType | None = None
    tolerance: float | None = None
    ignore: Sequence[str] = ()
    delete_rules: Sequence[str] = ()
    trade_order: Sequence[str] | None = None
    priority: int | None = None
    """For the test's clashes. It is stored as the rule `PRIORITY_RULE`."""


class SavedTests(Result):
    """The paths of the tests that one call saved."""

    created: Sequence[str] = ()
    updated: Sequence[str] = ()
    snapshot: str | None = None
    undo: UndoStep = field(metadata=INLINE)


def expand_matrix(model: Model, members: Sequence[str], template: ClashTestDefinition) -> list[ClashTestDefinition]:
    """Return a copy of `template` for each pair of `members`: sets or models, or one folder of sets."""
    if template.a or template.b:
        received = ", ".join([*template.a, *template.b])[:120]
        message = f"matrix is mutually exclusive with a and b. Received matrix and the sides {received!r}."
        raise NwdError("INVALID_ARGUMENT", message)
    resolver = SideResolver(model)
    tree, members = resolver.sets.tree, list(dict.fromkeys(members))
    if len(members) == 1 and (folder := tree.find_entry(members[0].removeprefix("set:"), include_folders=True)):
        members = [f"set:{tree.get_path(entry)}" for entry in tree.list_leaves(folder)]
    if not 2 <= len(members) <= MATRIX_LIMIT:
        message = f"matrix takes from 2 to {MATRIX_LIMIT} sets or models. Received {len(members)}."
        raise NwdError("INVALID_ARGUMENT", message)
    full_names = [
        tree.get_path(tree.by_id[set_ids[0]])
        if (set_ids := resolver.resolve_references([member], "matrix").sets)
        else member
        for member in members
    ]
    short_names = [name.removeprefix("model:").rpartition("/")[2] for name in full_names]
    labels = short_names if len(set(short_names)) == len(members) else [name.replace("/", " ") for name in full_names]
    prefix = f"{template.name}: " if template.name else ""
    return [
        template._replace(name=f"{prefix}{label_a} vs {label_b}", a=[a], b=[b])
        for (label_a, a), (label_b, b) in combinations(zip(labels, members, strict=True), 2)
    ]


def save_tests(model: Model, definitions: Sequence[ClashTestDefinition]) -> SavedTests:
    """Create or edit a test for each of `definitions`, as one undo step."""
    tree, resolver = SavedItems.from_model(model, "clash_test"), SideResolver(model)
    test_paths, slots = loader.find_tests(model), [_reserve_slot(tree, definition.name) for definition in definitions]
    edited_paths = {slot.id: test_paths[slot.id] for slot in slots if slot.id in test_paths}
    existing = {test.id: test for test in loader.describe_tests(model, edited_paths)}
    saves = [
        _build_save_edit(resolver, slot, definition, existing.get(slot.id))
        for slot, definition in zip(slots, definitions, strict=True)
    ]
    edited_tests = [existing[slot.id] for slot in slots if slot.id in existing]
    result_sets = loader.load_results(model, edited_tests)
    snapshot_id = take_snapshot(model, result_sets, "before edit")
    priorities = {slot.id: definition.priority for slot, definition in zip(slots, definitions, strict=True)}
    changes = [change for entry in result_sets for change in _plan_priority_changes(entry, priorities[entry.test.id])]
    edits: list[Edit[Any]] = [*tree.new_folders, *plan_edits(changes), *saves]
    return SavedTests(
        undo=model.apply_edits("Save clash tests", edits).undo,
        created=[tree.get_path(slot) for slot in slots if slot.id not in existing],
        updated=[tree.get_path(slot) for slot in slots if slot.id in existing],
        snapshot=snapshot_id,
    )


def _plan_priority_changes(result_set: ResultSet, priority: int | None) -> list[ReviewChange]:
    """Give `priority` to the clashes that have none, or the test's previous one."""
    if priority is None:
        return []
    rules = parse_note(TestNote, result_set.test.note).rules
    replaced = {0, *(rule.then.priority for rule in rules if rule.name == PRIORITY_RULE)} - {priority}
    clashes = (clash for clash in result_set.clashes if clash.priority in replaced and clash.status != "resolved")
    return [ReviewChange(clash, clash._replace(priority=priority)) for clash in clashes]


def _reserve_slot(tree: SavedItems, name: str) -> Slot:
    """Treat a slash, which is common in a test's name, as a separator only if that folder exists."""
    if not name.strip():
        raise NwdError(
            "INVALID_ARGUMENT", f"A test needs a name. Received name={name[:80]!r}.", "Pass name, or matrix."
        )
    if entry := tree.find_entry(name):
        return Slot(id=entry.id, parent=entry.parent, name=entry.name)
    parts = paths.split_path(name)
    is_in_folder = len(parts) > 1 and any(entry.is_folder for entry in tree.list_by_name(None, parts[0]))
    return tree.reserve_slot(parts if is_in_folder else [name])


def _build_save_edit(
    resolver: SideResolver, slot: Slot, definition: ClashTestDefinition, old: ClashTest | None
) -> SaveClashTest:
    tolerance = definition.tolerance
    if tolerance is not None and not 0 <= tolerance <= 100:
        message = f"tolerance must be from 0 to 100 m. Received {tolerance:g} m."
        raise NwdError("INVALID_ARGUMENT", message, 'Write it with a unit: "10 mm".')
    if old is None and not definition.a:
        message = f"There is no test with name={definition.name[:80]!r}, and a new one requires the argument a."
        raise NwdError("INVALID_ARGUMENT", message, "Pass a and b, or a name from nwd_list_clash_tests.")
    a = resolver.resolve_references(definition.a, "a") if definition.a else None
    b = resolver.resolve_references(definition.b, "b") if definition.b else None
    old_note = parse_note(TestNote, old.note) if old else TestNote(solids_only=True)
    note = _update_note(resolver, old_note, definition)
    if old is None:
        test_type = definition.type or "hard"
        tolerance = DEFAULT_TOLERANCES.get(test_type, _DEFAULT_TOLERANCE_M) if tolerance is None else tolerance
        return SaveClashTest(slot=slot, type=test_type, tolerance=tolerance, a=a, b=b or a, note=note.to_text())
    return SaveClashTest(
        slot=slot,
        type=definition.type,
        tolerance=tolerance,
        a=a and a.model_copy(update={"self_intersect": old.a.self_intersect}),
        b=b and b.model_copy(update={"self_intersect": old.b.self_intersect}),
        note=note.to_text(),
        outdates=note.ignore != old_note.ignore,
    )


def _update_note(resolver: SideResolver, note: TestNote, definition: ClashTestDefinition) -> TestNote:
    ignore = note.ignore
    for text in definition.ignore:
        keyword, _, path = text.partition(":")
        keyword = keyword.strip().lower()
        if keyword == "none":
            ignore = IgnoreRules()
        elif keyword in ("same_file", "same_assembly"):
            ignore = ignore.model_copy(update={keyword: True})
        elif field_name := {"set": "sets", "same_set": "same_set"}.get(keyword):
            set_ids = dict.fromkeys([*getattr(ignore, field_name), resolver.find_set_id(path)])
            ignore = ignore.model_copy(update={field_name: tuple(set_ids)})
        else:
            raise NwdError("INVALID_ARGUMENT", f"ignore contains the unknown rule {text[:80]!r}.", _IGNORE_HINT)
    if unknown := set(definition.delete_rules) - {rule.name for rule in note.rules}:
        message = f"delete_rules contains {min(unknown)[:80]!r}, but the test has no rule of that name."
        raise NwdError("NOT_FOUND", message, "nwd_list_clash_tests names them.")
    rules = tuple(rule for rule in note.rules if rule.name not in definition.delete_rules)
    if definition.priority is not None:
        # First, so that the coordinator's own rules override it.
        first = ReviewRule(name=PRIORITY_RULE, when=ClashFilter(), then=Review(priority=definition.priority))
        rules = (first, *(rule for rule in rules if rule.name != PRIORITY_RULE))
    trade_order = note.trade_order if definition.trade_order is None else tuple(definition.trade_order)
    return note.copy_with(ignore=ignore, rules=rules, trade_order=trade_order)
