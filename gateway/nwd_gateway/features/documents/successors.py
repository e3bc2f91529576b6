"""Matching the items of a model with those of the file that replaces it."""

from collections import Counter
from operator import attrgetter
from typing import NamedTuple

from nwd_gateway.features.model_diff.pairing import KeyedRecords, pair_unique_keys
from nwd_gateway.model.index.model import Items, Model
from nwd_host.contract.keys import Key, encode_key_step


class _Identifiers(NamedTuple):
    """The keys by which an item is matched, the most reliable first."""

    guid: tuple[object, ...] | None
    source_id: tuple[object, ...] | None
    name_path: tuple[object, ...]


class ModelIdentifiers:
    """The identifiers of every item of the model at `model_index`."""

    def __init__(self, model: Model, model_index: int) -> None:
        index = model.get_index()
        items = Items(index, index.tree.expand_subtrees(index.tree.get_positions([encode_key_step(model_index)])))
        self._keys, self._identifiers = items.get_keys(), _read_identifiers(items)

    def find_successors(self, later: ModelIdentifiers) -> dict[Key, Key]:
        """Map keys to those in `later`. An identifier counts only if exactly one item of each model has it."""
        successors: dict[Key, Key] = {}
        for field_name in _Identifiers._fields:
            taken = set(successors.values())
            pairs = pair_unique_keys(later._key_items(field_name), self._key_items(field_name))
            successors |= {old: new for new, old in pairs if old not in successors and new not in taken}
        return successors

    def _key_items(self, field_name: str) -> KeyedRecords[Key]:
        return zip(map(attrgetter(field_name), self._identifiers), self._keys, strict=True)


def _read_identifiers(items: Items) -> list[_Identifiers]:
    """Identify a whole model's `items`, in tree order. A node that is no element extends its parent's identifiers."""
    index, positions = items.index, items.positions
    is_element = (index.elements.get_owners(positions) == positions).tolist()
    guids, source_ids, types, names = (
        column.to_list() for column in index.read_columns(["guid", "source_id", "type", "name"], positions)
    )
    parent_rows = (index.tree.parents[positions] - positions[0]).tolist()
    identifiers = [_Identifiers(None, None, ("root",))]
    sibling_counts: Counter[tuple[int, object]] = Counter()
    for row in range(1, len(positions)):
        parent = identifiers[parent_rows[row]]
        if is_element[row]:
            guid: tuple[object, ...] | None = (guids[row],) if guids[row] else None
            source_id: tuple[object, ...] | None = (types[row], source_ids[row]) if source_ids[row] else None
            suffix: tuple[object, ...] = (types[row], names[row])
        else:
            sibling_counts[parent_rows[row], names[row]] += 1
            suffix = (names[row], sibling_counts[parent_rows[row], names[row]])
            guid, source_id = parent.guid and parent.guid + suffix, parent.source_id and parent.source_id + suffix
        identifiers.append(_Identifiers(guid, source_id, parent.name_path + suffix))
    return identifiers
