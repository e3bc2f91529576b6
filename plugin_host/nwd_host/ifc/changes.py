"""Recording any edit to an IFC file, as snapshots of the entities before and after it.

IfcOpenShell's own undo is not used: it stops recording after a failed `create_entity`, and copies a
relationship's whole list once per change to it.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import ifcopenshell

from nwd_host.ifc.transaction_hook import install_transaction
from nwd_host.ifc.tree import Entity

EntitySnapshot = list[Any] | None
"""An entity's class followed by its attributes, as JSON values; None if the entity does not exist."""
Snapshots = dict[int, EntitySnapshot]
"""By STEP id. Negative ids stand for the header entities."""

_SCALAR_TYPES = frozenset({str, int, float, bool, type(None)})
_HEADER_ATTRIBUTES = {-1: "file_description", -2: "file_name"}


class Change(NamedTuple):
    before: Snapshots
    after: Snapshots


def build_net_change(before: Snapshots, after: Snapshots) -> Change:
    """Return the change from `before` to `after`, without the entities that are equal in both."""
    changed_ids = [entity_id for entity_id in before if before[entity_id] != after[entity_id]]
    return Change(*({entity_id: side[entity_id] for entity_id in changed_ids} for side in (before, after)))


def encode_value(value: Any) -> Any:
    """Return the attribute `value` as JSON: a reference as `{"id"}`, and a typed value as `{"type", "value"}`."""
    if type(value) in _SCALAR_TYPES:
        return value
    if isinstance(value, tuple):
        return list(map(encode_value, value))
    if entity_id := value.id():
        return {"id": entity_id}
    return {"type": value.is_a(), "value": encode_value(value.get_argument(0))}


def _decode_value(file: ifcopenshell.file, value: Any) -> Any:
    if isinstance(value, list):
        return [_decode_value(file, member) for member in value]
    if isinstance(value, dict):
        if "id" in value:
            return file.by_id(value["id"])
        return file.create_entity(value["type"], _decode_value(file, value["value"]))
    return value


def get_entity_or_none(file: ifcopenshell.file, entity_id: int) -> Entity:
    """Return the entity `entity_id` of `file`, or None. The ids -1 and -2 are header entities."""
    if entity_id < 0:
        return getattr(file.header, _HEADER_ATTRIBUTES[entity_id])
    try:
        return file.by_id(entity_id)
    except RuntimeError, OverflowError, TypeError:
        return None


def _take_snapshot(entity: Entity) -> EntitySnapshot:
    if entity is None:
        return None
    values = map(entity.get_argument, range(len(entity)))
    return [entity.is_a(), *[value if type(value) in _SCALAR_TYPES else encode_value(value) for value in values]]


def read_snapshots(file: ifcopenshell.file, entity_ids: Iterable[int]) -> Snapshots:
    """Return the current snapshot of each of `entity_ids` in `file`."""
    return {entity_id: _take_snapshot(get_entity_or_none(file, entity_id)) for entity_id in entity_ids}


def _iterate_wrapped_values(value: Any) -> Iterator[Entity]:
    if isinstance(value, tuple):
        for member in value:
            yield from _iterate_wrapped_values(member)
    elif isinstance(value, ifcopenshell.entity_instance) and not value.id():
        yield value


class ChangeRecorder:
    """The `Transaction` of one file, which IfcOpenShell notifies of every edit."""

    def __init__(self, file: ifcopenshell.file, on_delete: Callable[[], None]) -> None:
        self._file = file
        self._on_delete = on_delete
        self.detach = install_transaction(file, self)
        """Call this to let the file be freed."""
        self._is_batched = self._is_suspended = False
        self._reset()

    def take_change(self) -> Change | None:
        """Return the net change since the last call, or None if there is none."""
        file = self._file
        if self._is_batched:
            file.unbatch()
        before = self._before | dict.fromkeys(range(self._last_id + 1, file.get_max_id() + 1))
        change = build_net_change(before, read_snapshots(file, before))
        self._reset()
        return change if change.before else None

    def apply_snapshots(self, snapshots: Snapshots) -> None:
        """Make the file's entities equal to `snapshots`, without recording a change."""
        file, self._is_suspended = self._file, True
        try:
            removals, updates = [], []
            for entity_id, snapshot in self._remove_reclassified(snapshots).items():
                entity = get_entity_or_none(file, entity_id)
                if snapshot is not None:
                    updates.append((file.create(snapshot[0], entity_id) if entity is None else entity, snapshot))
                elif entity is not None:
                    removals.append(entity)
            for entity, snapshot in updates:
                for index, value in enumerate(snapshot[1:]):
                    if encode_value(entity.get_argument(index)) != value:
                        entity.set_attribute_value_py(index, _decode_value(file, value))
            for entity in reversed(removals):
                file.remove(entity)
        finally:
            self._is_suspended = False
            self._reset()

    def _remove_reclassified(self, snapshots: Snapshots) -> Snapshots:
        """Remove the entities whose class differs in `snapshots`, and add the snapshots of their referrers."""
        existing = (
            (get_entity_or_none(self._file, entity_id), snapshot)
            for entity_id, snapshot in snapshots.items()
            if snapshot
        )
        reclassified = [entity for entity, snapshot in existing if entity is not None and entity.is_a() != snapshot[0]]
        referrers = {
            referrer.id(): _take_snapshot(referrer)
            for entity in reclassified
            for referrer in self._file.get_inverse(entity)
        }
        for entity in reclassified:
            self._file.remove(entity)
        return referrers | snapshots

    def _reset(self) -> None:
        self._last_id = self._file.get_max_id()
        self._before = read_snapshots(self._file, _HEADER_ATTRIBUTES)
        self._deleted_ids: set[int] = set()
        self._owner_ids: dict[int, int] = {}
        self._unsearched_ids: Iterator[int] | None = None

    def _record_original(self, entity: Entity) -> None:
        if (entity_id := entity.id()) <= self._last_id and entity_id not in self._before:
            self._before[entity_id] = _take_snapshot(entity)

    def _find_owner(self, wrapped: Entity) -> Entity:
        """Return the entity that holds `wrapped`, a value such as IfcLabel('A'), which has no link to its owner."""
        if self._unsearched_ids is None:
            property_ids = [member.id() for member in self._file.by_type("IfcProperty")]
            self._unsearched_ids = chain(property_ids, self._file.entity_names())
        while wrapped.identity() not in self._owner_ids and (entity_id := next(self._unsearched_ids, 0)):
            for value in _iterate_wrapped_values(tuple(get_entity_or_none(self._file, entity_id) or ())):
                self._owner_ids[value.identity()] = entity_id
        return get_entity_or_none(self._file, self._owner_ids.get(wrapped.identity(), 0))

    # IfcOpenShell calls the following methods by name.

    def store_create(self, entity: Entity) -> None:
        """Record that `entity` did not exist. Ids above `_last_id` are found without this."""
        if (
            not self._is_suspended
            and 0 < (entity_id := entity.id()) <= self._last_id
            and entity_id not in self._deleted_ids
        ):
            self._before[entity_id] = None

    def store_edit(self, entity: Entity, index: int, value: object) -> None:
        """Record `entity`, or the owner of a typed value, before attribute `index` is set to `value`."""
        if self._is_suspended:
            return
        if entity.id():
            self._record_original(entity)
        elif not entity.is_entity():
            with suppress(RuntimeError):
                if entity.get_argument(0) is not None and (owner := self._find_owner(entity)) is not None:
                    self._record_original(owner)

    def store_delete(self, entity: Entity) -> None:
        """Record `entity` and its referrers before it is removed."""
        self._on_delete()
        if not self._is_suspended and entity.id():
            self._deleted_ids.add(entity.id())
            for affected in (entity, *self._file.get_inverse(entity, allow_duplicate=True)):
                self._record_original(affected)

    def batch(self) -> None:
        """Record that the file is in a batch, which `take_change` must end."""
        self._is_batched = True

    def unbatch(self) -> None:
        """Record that the file's batch has ended."""
        self._is_batched = False

    def rollback(self) -> None:
        """Revert the edits since the last `take_change`."""
        if change := self.take_change():
            self.apply_snapshots(change.before)
