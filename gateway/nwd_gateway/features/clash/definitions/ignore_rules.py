"""Evaluation of a test's ignore rules. No API creates Clash Detective's own, so both hosts use this."""

from itertools import compress

import numpy as np

from nwd_gateway.features.clash.definitions.sides import SIDE_NAMES, SideResolver
from nwd_gateway.features.clash.results.notes import TestNote, parse_note
from nwd_gateway.features.clash.results.records import Clash
from nwd_gateway.model.index.column import Mask, Positions
from nwd_gateway.model.index.elements import NO_ELEMENT
from nwd_gateway.model.index.index import Index
from nwd_host.contract.clash import ClashTest
from nwd_host.contract.saved_items import SavedId


def find_ignored_clashes(resolver: SideResolver, test: ClashTest, clashes: list[Clash]) -> list[Clash]:
    """Return those of the unresolved `clashes` that an ignore rule of `test` excludes."""
    note = parse_note(TestNote, test.note)
    candidates = [clash for clash in clashes if clash.status != "resolved" and clash.a.key and clash.b.key]
    if not candidates:
        return []
    index = resolver.model.get_index()
    tree = index.tree
    a = tree.get_positions([clash.a.key for clash in candidates])
    b = tree.get_positions([clash.b.key for clash in candidates])
    is_ignored = np.zeros(len(candidates), np.bool_)
    if note.solids_only:
        is_void = index.elements.is_space_or_site.copy()
        for name in SIDE_NAMES:
            is_void &= ~tree.to_mask(tree.select_topmost(resolver.get_positions(test, name)))
        is_ignored |= is_void[a] | is_void[b]
    if note.ignore.same_file:
        # A Revit export contains its linked files too.
        files = index.read_column("Item::Source File", np.concatenate([a, b]), must_exist=False).codes.reshape(2, -1)
        is_ignored |= (index.get_model_indexes(a) == index.get_model_indexes(b)) & (files[0] == files[1])
    if note.ignore.same_assembly:
        is_ignored |= _find_assemblies(index, a) == _find_assemblies(index, b)
    for set_id in note.ignore.same_set:
        is_member = _compute_set_mask(resolver, set_id)
        is_ignored |= is_member[a] & is_member[b]
    for set_id in note.ignore.sets:
        is_member = _compute_set_mask(resolver, set_id)
        is_ignored |= is_member[a] | is_member[b]
    return list(compress(candidates, is_ignored.tolist()))


def _compute_set_mask(resolver: SideResolver, set_id: SavedId) -> Mask:
    index = resolver.model.get_index()
    members = index.tree.get_positions(resolver.get_set_keys([set_id]))
    nodes = np.concatenate([index.tree.expand_subtrees(members), index.elements.get_owners_or_self(members)])
    return index.tree.to_mask(nodes)


def _find_assemblies(index: Index, elements: Positions) -> Positions:
    """Return the outermost element that each of `elements` is a part of, or the element itself."""
    assemblies, rows = elements.copy(), np.arange(len(elements))
    while len(rows := rows[index.tree.parents[assemblies[rows]] >= 0]):
        owners = index.elements.get_owners(index.tree.parents[assemblies[rows]])
        is_part = (owners != NO_ELEMENT) & ~index.elements.is_space_or_site[owners]
        rows = rows[is_part]
        assemblies[rows] = owners[is_part]
    return assemblies
