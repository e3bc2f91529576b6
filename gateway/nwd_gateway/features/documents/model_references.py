"""Redirecting sets, clash tests and item state to the file that replaces a model."""

from collections.abc import Iterator, Sequence
from pathlib import PureWindowsPath
from typing import Any

from nwd_gateway.core.results import Result
from nwd_gateway.features.clash.definitions.sides import SIDE_NAMES, read_side_keys
from nwd_gateway.features.clash.results import loader
from nwd_gateway.features.clash.snapshot_capture import take_snapshot
from nwd_gateway.features.documents.item_state import ItemState, has_key_under
from nwd_gateway.features.documents.successors import ModelIdentifiers
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.saved_items.tree import SavedItems
from nwd_host.common.errors import NwdError
from nwd_host.contract.clash import ClashSide, ClashTest, ReadClashTests, SaveClashTest
from nwd_host.contract.document import ModelInfo
from nwd_host.contract.keys import Key, encode_key_step
from nwd_host.contract.override_transfer import TransferOverrides
from nwd_host.contract.primitive import Edit
from nwd_host.contract.saved_items import SavedEntry, Slot
from nwd_host.contract.sets import FilterSearch, NativeSearch, ReadSets, SaveSet, SetContent


class ReplacementSummary(Result):
    """What a replacement could not transfer, and the snapshot of the clash results before it."""

    items_without_successor: int
    clash_snapshot: str | None = None
    note: str | None = None


class ModelReferences:
    """Everything that refers to the model at `model_index`. Create it while that model is still loaded."""

    def __init__(self, model: Model, model_index: int, *, allow_loss: bool) -> None:
        self._old_file, self._root = model.document.models[model_index], encode_key_step(model_index)
        self._model_index, self._allow_loss = model_index, allow_loss
        self._item_state = ItemState(model, self._root, allow_loss=allow_loss)
        self._sets = {entry.id: content for entry, content in _read_sets(model)}
        tests = _read_tests(model)
        self._sides = {(test.id, name): read_side_keys(model, test, name) for test in tests for name in SIDE_NAMES}
        self._identifiers = ModelIdentifiers(model, model_index)
        self._successors: dict[Key, Key] = {}
        self._lost_keys: set[Key] = set()
        self._snapshot_id = take_snapshot(model, loader.load_named_results(model), "before replace") if tests else None

    def redirect(self, model: Model, new_index: int, label: str) -> None:
        """Redirect the references in `model` to the file at `new_index`, as an undo step named `label`.

        No other file may have changed its index.
        """
        self._successors = self._identifiers.find_successors(ModelIdentifiers(model, new_index))
        self._successors[self._root] = encode_key_step(new_index)
        edits: list[Edit[Any]] = [
            *self._plan_set_edits(model, _map_file_names(self._old_file, model.document.models[new_index])),
            *self._plan_test_edits(model),
            *self._item_state.plan_edits(model, self._map_keys),
        ]
        if model.has_primitive(TransferOverrides):
            transfer = TransferOverrides(
                source_model=self._model_index,
                target_model=new_index,
                successors=self._successors,
                allow_loss=self._allow_loss,
            )
            self._lost_keys.update(model.apply_edits(label, [*edits, transfer]).results[-1])
        elif edits:
            model.apply_edits(label, edits)

    def build_summary(self, clash_note: str | None = None) -> ReplacementSummary:
        """Summarize `redirect`. `clash_note` is included if the document had clash results."""
        return ReplacementSummary(
            items_without_successor=len(self._lost_keys),
            clash_snapshot=self._snapshot_id,
            note=self._snapshot_id and clash_note,
        )

    def _map_keys(self, keys: Sequence[Key]) -> list[Key]:
        self._lost_keys.update(key for key in keys if key.startswith(self._root) and key not in self._successors)
        return [self._successors.get(key, key) for key in keys if key not in self._lost_keys]

    def _plan_set_edits(self, model: Model, new_names: dict[str, str]) -> Iterator[SaveSet]:
        for entry, current in _read_sets(model):
            if (original := self._sets.get(entry.id)) is None:
                continue
            keys = (
                self._map_keys(original.keys)
                if original.keys and has_key_under(original.keys, self._root)
                else current.keys
            )
            search = current.search and _rename_in_search(current.search, new_names)
            if search != current.search or set(keys or ()) != set(current.keys or ()):
                content = SetContent(search=search, keys=keys, in_sets=current.in_sets)
                yield SaveSet(slot=_get_slot(entry), content=content)

    def _plan_test_edits(self, model: Model) -> Iterator[SaveClashTest]:
        entries = SavedItems.from_model(model, "clash_test").by_id if self._sides else {}
        for test in _read_tests(model):
            sides: dict[str, Any] = {}
            for name in SIDE_NAMES:
                old_keys, side = self._sides.get((test.id, name), []), getattr(test, name)
                keys = self._map_keys(old_keys)
                if has_key_under(old_keys, self._root) and set(keys) != set(read_side_keys(model, test, name)):
                    sides[name] = ClashSide(sets=side.sets, keys=tuple(keys), self_intersect=side.self_intersect)
            if sides:
                yield SaveClashTest(slot=_get_slot(entries[test.id]), **sides)


def _get_slot(entry: SavedEntry) -> Slot:
    return Slot(id=entry.id, parent=entry.parent, name=entry.name)


def _read_sets(model: Model) -> list[tuple[SavedEntry, SetContent]]:
    entries = SavedItems.from_model(model, "set").list_leaves()
    stored_sets = model.call(ReadSets(ids=[entry.id for entry in entries]))
    return [(entry, stored.content) for entry, stored in zip(entries, stored_sets, strict=True)]


def _read_tests(model: Model) -> list[ClashTest]:
    try:
        return loader.read_tests(model) if model.has_primitive(ReadClashTests) else []
    except NwdError as error:
        if error.code != "UNSUPPORTED":  # Simulate has no Clash Detective
            raise
        return []


def _map_file_names(old: ModelInfo, new: ModelInfo) -> dict[str, str]:
    """Map the case-folded names and stems of `old` and its source file to those of `new`."""
    pairs = [(old.name, new.name), (old.source_path, new.source_path)]
    paths = [(PureWindowsPath(before), PureWindowsPath(after)) for before, after in pairs if before and after]
    return {getattr(a, part).casefold(): getattr(b, part) for a, b in paths for part in ("name", "stem")}


def _rename_in_value(value: Any, property_name: str, new_names: dict[str, str]) -> Any:
    """Replace a full file name anywhere, but a stem such as `steel` only if `property_name` is about files."""
    if isinstance(value, list):
        return [_rename_in_value(member, property_name, new_names) for member in value]
    is_file_property = any(word in property_name.casefold() for word in ("file", "model"))
    is_name = isinstance(value, str) and (is_file_property or bool(PureWindowsPath(value).suffix))
    return new_names.get(value.casefold(), value) if is_name else value


def _rename_in_search(search: NativeSearch | FilterSearch, new_names: dict[str, str]) -> NativeSearch | FilterSearch:
    if isinstance(search, FilterSearch):
        filters = [
            fields | {"value": _rename_in_value(fields["value"], str(fields.get("property")), new_names)}
            if "value" in fields
            else fields
            for fields in search.filters
        ]
        return search.model_copy(update={"filters": filters})
    conditions = []
    for condition in search.conditions:
        data = _rename_in_value(condition.value.data, " ".join(condition.property or ()), new_names)
        conditions.append(condition.model_copy(update={"value": condition.value.model_copy(update={"data": data})}))
    return search.model_copy(update={"conditions": conditions})
