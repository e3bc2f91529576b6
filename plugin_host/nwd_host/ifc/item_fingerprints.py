"""Distinguishing the items of one file that share a GlobalId, independently of their order in the export."""

import zlib
from collections import Counter
from typing import NamedTuple

import ifcopenshell

from nwd_host.ifc.placement import get_world_placement
from nwd_host.ifc.source_file import SCHEMA_ERRORS
from nwd_host.ifc.tree import Entity, ModelTree

UNIQUE = 0
"""The fingerprint of an item whose GlobalId no other item has."""

_HASH_BITS = 24
_HASH_MASK = 2**_HASH_BITS - 1
_MARKER = 1 << (2 * _HASH_BITS + 2)
"""Set in every fingerprint, so that none is mistaken for a version 1 index."""
_DECIMALS = 4


class _Fingerprint(NamedTuple):
    label_hash: int
    """Of the class, Name and Tag."""
    location_hash: int
    """Of the placement; of the shape too, where several items have one placement."""
    ordinal: int
    """Among the items that agree in both hashes."""
    is_label_unique: bool
    is_location_unique: bool

    def pack(self) -> int:
        """Return the fingerprint as one integer."""
        flags = self.ordinal << 3 | self.is_label_unique << 1 | self.is_location_unique
        return _MARKER | (flags << _HASH_BITS | self.label_hash) << _HASH_BITS | self.location_hash

    @classmethod
    def unpack(cls, packed: int) -> _Fingerprint:
        """Return the fingerprint that `pack` encoded as `packed`."""
        flags = packed >> 2 * _HASH_BITS
        return cls(packed >> _HASH_BITS & _HASH_MASK, packed & _HASH_MASK, flags >> 3, bool(flags & 2), bool(flags & 1))


class ItemFingerprints:
    """The fingerprints of one file's items, computed on demand for each shared GlobalId."""

    def __init__(self, file: ifcopenshell.file, tree: ModelTree) -> None:
        self._file, self._tree = file, tree
        self._groups: dict[str, dict[int, _Fingerprint]] = {}
        self._lookups: dict[str, dict[tuple[int | None, ...], int]] = {}

    def get_fingerprint(self, position: int) -> int:
        """Return the number that distinguishes the item at tree `position` from others with its GlobalId."""
        global_id = self._tree.get_global_id(position)
        if position == 0 or len(self._tree.by_global_id[global_id]) == 1:
            return UNIQUE
        return self._get_group(global_id)[position].pack()

    def find_position(self, global_id: str, fingerprint: int) -> int | None:
        """Return the tree position of the item with `global_id` and `fingerprint`; None if missing or ambiguous."""
        positions = self._tree.by_global_id.get(global_id, [])
        if fingerprint == UNIQUE:
            return positions[0] if len(positions) == 1 or positions[:1] == [0] else None
        if not fingerprint & _MARKER:
            return self.find_by_index(global_id, fingerprint)
        if not positions:
            return None
        self._get_group(global_id)
        expected, lookup = _Fingerprint.unpack(fingerprint), self._lookups[global_id]
        return next((lookup[key] for key in _get_lookup_keys(expected) if key in lookup), None)

    def find_by_index(self, global_id: str, index: int) -> int | None:
        """Return the position of item number `index`, in tree order, of those with `global_id`."""
        positions = self._tree.by_global_id.get(global_id, [])
        return positions[index] if 0 <= index < len(positions) else None

    def _get_group(self, global_id: str) -> dict[int, _Fingerprint]:
        if global_id not in self._groups:
            positions = [position for position in self._tree.by_global_id[global_id] if position]
            fingerprints = self._compute_fingerprints([self._tree.entities[position] for position in positions])
            group = self._groups[global_id] = dict(zip(positions, fingerprints, strict=True))
            self._lookups[global_id] = {
                key: position for position in group for key in _get_lookup_keys(group[position])
            }
        return self._groups[global_id]

    def _compute_fingerprints(self, entities: list[Entity]) -> list[_Fingerprint]:
        labels = [_compute_hash(entity.is_a(), entity.Name, getattr(entity, "Tag", None)) for entity in entities]
        placements = list(map(_hash_placement, entities))
        label_counts, placement_counts = Counter(labels), Counter(placements)
        locations = [
            placement
            if placement_counts[placement] == 1 or label_counts[label] == 1
            else self._hash_shape(entity, placement)
            for entity, label, placement in zip(entities, labels, placements, strict=True)
        ]
        location_counts, fingerprints = Counter(locations), []
        ordinals: Counter[tuple[int, int]] = Counter()
        for label, location in zip(labels, locations, strict=True):
            uniqueness = label_counts[label] == 1, location_counts[location] == 1
            fingerprints.append(_Fingerprint(label, location, ordinals[label, location], *uniqueness))
            ordinals[label, location] += 1
        return fingerprints

    def _hash_shape(self, entity: Entity, placement_hash: int) -> int:
        shape = getattr(entity, "Representation", None)
        parts = () if shape is None else self._file.traverse(shape)
        return _compute_hash(
            placement_hash, sorted(number for part in parts for number in _collect_numbers(tuple(part)))
        )


def _get_lookup_keys(fingerprint: _Fingerprint) -> list[tuple[int | None, ...]]:
    """Return the exact key, then the keys that are stable under a move or a rename, if they are unique."""
    keys: list[tuple[int | None, ...]] = [(fingerprint.label_hash, fingerprint.location_hash, fingerprint.ordinal)]
    if fingerprint.is_label_unique:
        keys.append((fingerprint.label_hash, None))
    if fingerprint.is_location_unique:
        keys.append((None, fingerprint.location_hash))
    return keys


def _hash_placement(entity: Entity) -> int:
    try:
        placement = get_world_placement(entity, 1.0)
    except SCHEMA_ERRORS:
        placement = None
    return _compute_hash(placement and _collect_numbers((placement.origin, placement.x_axis, placement.z_axis)))


def _collect_numbers(value: object) -> list[float]:
    if isinstance(value, tuple):
        return [number for member in value for number in _collect_numbers(member)]
    # Adding zero turns -0.0 into 0.0.
    return [round(value, _DECIMALS) + 0.0] if isinstance(value, float) else []


def _compute_hash(*parts: object) -> int:
    return int(zlib.crc32(repr(parts).encode()) & _HASH_MASK)
