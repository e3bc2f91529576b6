"""Renaming, moving and deleting a saved item of any kind."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, get_args

from nwd_gateway.core.results import INLINE, Result
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.snapshot_capture import take_snapshot
from nwd_gateway.features.sets.evaluator import SetEvaluator, read_stored_sets
from nwd_gateway.model.index.model import Model, UndoStep
from nwd_gateway.model.saved_items import paths
from nwd_gateway.model.saved_items.tree import SavedItems
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import ReadClashTests
from nwd_host.contract.primitive import Edit
from nwd_host.contract.saved_items import (
    DeleteSavedItem,
    MoveSavedItem,
    RenameSavedItem,
    SavedEntry,
    SavedId,
    SavedKind,
    format_saved_kind,
)


class DeletedEntry(Result):
    """A deleted saved item or folder. `deleted` counts the items, without folders."""

    kind: SavedKind
    path: str
    deleted: int
    tests_that_used_it: Sequence[str] = ()
    snapshot: str | None = None
    undo: UndoStep = field(metadata=INLINE)


class MovedEntry(Result):
    """A saved item or folder at its new path. `changed` is present only if it is false."""

    kind: SavedKind
    id: SavedId
    path: str
    changed: bool | None = None
    undo: UndoStep | None = field(default=None, metadata=INLINE)


def find_saved_entry(
    model: Model, name: str, kind: SavedKind | None, cached_trees: Mapping[SavedKind, SavedItems] | None = None
) -> tuple[SavedItems, SavedEntry]:
    """Return the tree and the entry `name`, from `cached_trees` if given. Without `kind`, it must be unique."""
    kinds = [kind] if kind else get_args(SavedKind)
    trees = [cached_trees[k] if cached_trees else SavedItems.from_model(model, k) for k in kinds]
    matches = [(tree, entry) for tree in trees if (entry := tree.find_entry(name, include_folders=True))]
    if len(matches) > 1:
        nouns = " and a ".join(format_saved_kind(tree.kind) for tree, _ in matches)
        raise NwdError("INVALID_ARGUMENT", f"{name[:120]!r} names a {nouns}.", "Say which with kind, or pass its id.")
    if matches:
        return matches[0]
    if kind is None:
        hint = "nwd_list_sets, nwd_list_viewpoints and nwd_list_clash_tests list them."
        raise NwdError("NOT_FOUND", f"{name[:120]!r} names no set, viewpoint or clash test.", hint)
    return trees[0], trees[0].get_entry(name, include_folders=True)


def delete_entry(model: Model, tree: SavedItems, entry: SavedEntry) -> DeletedEntry:
    """Delete `entry` of `tree` with its descendants. Clash results are stored in a snapshot first."""
    dependent_tests = _find_dependent_tests(model, tree, entry) if tree.kind == "set" else []
    snapshot_id = None
    if tree.kind == "clash_test":
        snapshot_id = take_snapshot(model, loader.load_named_results(model, [entry.id]), "before delete")
    return DeletedEntry(
        kind=tree.kind,
        path=tree.get_path(entry),
        deleted=len(tree.list_leaves(entry)),
        tests_that_used_it=dependent_tests,
        snapshot=snapshot_id,
        undo=model.apply_edits(f"Delete {entry.name}", [DeleteSavedItem(kind=tree.kind, id=entry.id)]).undo,
    )


def rename_or_move_entry(
    model: Model, tree: SavedItems, entry: SavedEntry, name: str | None, folder: str | None
) -> MovedEntry:
    """Rename `entry` of `tree` to `name`, and move it into `folder`, a path or an id. None keeps the current value."""
    name = entry.name if name is None else paths.check_name(name)
    parent = entry.parent
    if folder is not None:
        by_id = tree.by_id.get(folder.strip().lower())
        parent = by_id.id if by_id and by_id.is_folder else tree.ensure_folder(paths.split_path(folder))
        if any(descendant.id == parent for descendant in tree.walk(entry)):
            message = f"A folder cannot be moved into itself. Received folder={folder[:120]!r}."
            raise NwdError("INVALID_ARGUMENT", message, "Choose another folder.")
    path = paths.join_path([*(tree.get_path_names(tree.by_id[parent]) if parent else ()), name])
    if (name, parent) == (entry.name, entry.parent):
        return MovedEntry(kind=tree.kind, id=entry.id, path=path, changed=False)
    if any(sibling.is_folder == entry.is_folder for sibling in tree.list_by_name(parent, name)):
        raise NwdError("INVALID_ARGUMENT", f"{path!r} exists already.", "Choose another name, or delete that first.")

    if tree.kind == "set" and parent != entry.parent:
        _check_no_scope_cycle(model, tree, entry, parent)
    edits: list[Edit[Any]] = [*tree.new_folders]
    if parent != entry.parent:
        edits.append(MoveSavedItem(kind=tree.kind, id=entry.id, parent=parent))
    if name != entry.name:
        edits.append(RenameSavedItem(kind=tree.kind, id=entry.id, name=name))
    undo = model.apply_edits(f"{'Move' if name == entry.name else 'Rename'} {entry.name}", edits).undo
    return MovedEntry(kind=tree.kind, id=entry.id, path=path, undo=undo)


def _find_dependent_tests(model: Model, tree: SavedItems, entry: SavedEntry) -> list[str]:
    """Return the names of the tests with a side that is `entry`, a descendant or an ancestor."""
    ids = {descendant.id for descendant in tree.walk(entry)}
    while entry.parent:
        entry = tree.by_id[entry.parent]
        ids.add(entry.id)
    tests = model.call(ReadClashTests()) if model.has_primitive(ReadClashTests) else []
    return [test.name for test in tests if ids & {*test.a.sets, *test.b.sets}]


def _check_no_scope_cycle(model: Model, tree: SavedItems, entry: SavedEntry, parent: SavedId | None) -> None:
    """Reject moving a search set into a folder that is its own scope."""
    moved = [entry.model_copy(update={"parent": parent}), *list(tree.walk(entry))[1:]]
    moved_ids = {member.id for member in moved}
    unmoved = [other for other in tree.walk() if other.id not in moved_ids]
    evaluator = SetEvaluator(model, SavedItems("set", [*unmoved, *moved]))
    for saved_id, stored in read_stored_sets(model, [member.id for member in moved if not member.is_folder]).items():
        if not evaluator.register_planned_scope(saved_id, stored.content.in_sets):
            message = f"In that folder, {tree.by_id[saved_id].name!r} would search in itself."
            raise NwdError("INVALID_ARGUMENT", message, "Choose another folder.")
