"""The resolution of item references: ids, handles, GUIDs, source ids and prefixed names."""

import re
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Annotated

import numpy as np

from nwd_gateway.model.index.column import Column, Positions, to_positions
from nwd_gateway.model.index.factorize import drop_duplicates
from nwd_gateway.model.index.ifc_names import to_global_id
from nwd_gateway.model.index.levels import find_models_by_name
from nwd_gateway.model.index.model import Items, Model
from nwd_host.common.errors import NwdError, join_names
from nwd_host.contract.keys import Key, decode_key

ItemId = Annotated[str, "An id, GUID, or other name of one item"]
ItemIds = Annotated[Sequence[str], "Ids, GUIDs, handles, selection, set:…, model:…, element:…, clash:…"]

_ID = re.compile(r"([0-9a-z]{4})-([0-9a-z]{1,400})")
_REFERENCE_HINT = (
    "Use an id or handle from a reply, a GUID, selection, set:<path>, model:<file> or element:<source id>."
)


def resolve_references(model: Model, references: Sequence[str]) -> Items:
    """Return the distinct items of `references`, in the order given."""
    results = [_resolve_without_index(model, result) for result in references]
    if len(results) == 1 and isinstance(results[0], Items):
        return results[0]
    if all(isinstance(result, list) for result in results):
        return model.get_items(
            list(dict.fromkeys(key for result in results if isinstance(result, list) for key in result))
        )

    index = model.get_index()
    texts = [text.strip() for text, result in zip(references, results, strict=True) if result is None]
    by_identity = _find_identities(model, texts)
    parts: list[Positions] = []
    for text, result in zip(references, results, strict=True):
        if result is None:
            parts.append(by_identity[text.strip()])
        else:
            parts.append(
                index.tree.get_positions(result) if isinstance(result, list) else model.to_whole_tree(result).positions
            )
    positions = np.concatenate(parts)
    return Items(index, drop_duplicates(positions))


def resolve_single_item(model: Model, text: str) -> Items:
    """Return the one item of the reference `text`, or the one element that all its items belong to."""
    items = resolve_references(model, [text])
    if items.total > 1 and (elements := np.unique(items.index.elements.get_owners_or_self(items.positions))).size == 1:
        return items.with_positions(elements)
    if items.total == 0 and text.strip().lower() == "selection":
        raise NwdError("NOT_FOUND", "Nothing is selected.", "Ask the user to click it, or search with nwd_find_items.")
    if items.total == 0:
        raise NwdError("NOT_FOUND", f"{text[:80]!r} holds no item.", _REFERENCE_HINT)
    if items.total > 1:
        first_items = items.take(slice(10))
        choices = ", ".join(
            f"{item_id} ({model_name})"
            for item_id, model_name in zip(
                first_items.get_ids(), first_items.read_column("model").to_list(), strict=True
            )
        )
        raise NwdError(
            "INVALID_ARGUMENT",
            f"{text[:80]!r} is shared by {items.total} items, and one is needed: {choices}.",
            "Pass one of these ids, or all of them to nwd_batch_get_properties.",
        )
    return items


def resolve_scope(model: Model, references: Sequence[str]) -> Items:
    """Return the items of `references` with their descendants, in tree order; the whole model if it is empty."""
    if not references:
        return model.get_all_items()
    items = model.to_whole_tree(resolve_references(model, references))
    return items.with_positions(items.index.tree.expand_subtrees(items.positions))


def find_by_guid(model: Model, guids: Iterable[str]) -> dict[str, Positions]:
    """Return the items of each of `guids` that any item has. A GlobalId and its GUID find the same items."""
    index = model.get_index()
    spellings = {text: _list_guid_spellings(text.strip()) for text in guids}
    requested = {spelling for forms in spellings.values() for spelling in forms}
    by_global_id = _find_occurrences(index.elements.read_guids(index.tree.all_positions), requested)
    by_node_guid = _find_occurrences(index.tree.guids, requested)
    positions_by_guid = {}
    for text, forms in spellings.items():
        if rows := next(
            filter(None, (table.get(form) for table in (by_global_id, by_node_guid) for form in forms)), None
        ):
            positions_by_guid[text] = to_positions(rows)
    return positions_by_guid


def find_by_source_id(model: Model, source_ids: Iterable[str]) -> dict[str, Positions]:
    """Return the items of each of `source_ids` that any item has, trying upper and lower case too."""
    index = model.get_index()
    spellings = {text: (text.strip(), text.strip().upper(), text.strip().lower()) for text in source_ids}
    table = _find_occurrences(
        index.elements.read_source_ids(index.tree.all_positions),
        {form for forms in spellings.values() for form in forms},
    )
    rows = {text: next(filter(None, map(table.get, forms)), None) for text, forms in spellings.items()}
    return {text: to_positions(positions) for text, positions in rows.items() if positions}


def _resolve_without_index(model: Model, text: str) -> list[Key] | Items | None:
    """Resolve the reference `text`. Return None for a GUID or a source id, which are looked up in one batch."""
    if match := _ID.fullmatch(text.strip()):
        if match[1] != model.document.revisions.tree:
            raise _create_stale_error(f"The id {text}")
        try:
            decode_key(match[2])
        except ValueError:
            raise NwdError("NOT_FOUND", f"{text} is no id of an item.", _REFERENCE_HINT) from None
        return [match[2]]
    prefix, _, argument = text.lstrip().partition(":")
    prefix = prefix.strip().lower()
    if prefix == "h":
        if (items := model.resolve_handle(text.strip())) is None:
            raise _create_stale_error(f"The handle {text[:40]}")
        return items
    if resolver := model.resolvers.get(prefix):
        return resolver.resolve_keys(model, argument)
    if prefix != "element" and not _list_guid_spellings(text.strip()):
        raise NwdError("NOT_FOUND", f"{text[:80]!r} names no item.", _REFERENCE_HINT)
    return None


def _create_stale_error(subject: str) -> NwdError:
    return NwdError(
        "STALE_ID",
        f"{subject} is from another target, or from before the model last changed.",
        "Search again with nwd_find_items; GUIDs stay valid.",
    )


def _find_identities(model: Model, texts: list[str]) -> dict[str, Positions]:
    source_ids = {text: text.partition(":")[2] for text in texts if text.lower().startswith("element:")}
    guids = [text for text in texts if text not in source_ids]
    positions_by_text = find_by_guid(model, guids) if guids else {}
    by_source_id = find_by_source_id(model, source_ids.values()) if source_ids else {}
    positions_by_text |= {
        text: by_source_id[source_id] for text, source_id in source_ids.items() if source_id in by_source_id
    }
    if unknown := [text for text in texts if text not in positions_by_text]:
        listed = join_names([text[:60] for text in unknown], 5)
        raise NwdError("NOT_FOUND", f"No item is {listed}.", "Search with nwd_find_items.")
    return positions_by_text


def _list_guid_spellings(text: str) -> tuple[str, ...]:
    if re.fullmatch(r"[0-9A-Za-z_$]{22}", text):
        return (text,)
    with suppress(ValueError):
        guid = uuid.UUID(text)
        return (to_global_id(guid), str(guid), text)
    return ()


def _find_occurrences(column: Column, texts: set[str]) -> dict[str, list[int]]:
    codes = {code: text for text in texts if (code := column.dictionary.find_code(text))}
    is_requested = np.zeros(len(column.dictionary.values), np.bool_)
    is_requested[list(codes)] = True
    rows = np.flatnonzero(is_requested[column.codes])
    rows_by_text: dict[str, list[int]] = {}
    for row, code in zip(rows.tolist(), column.codes[rows].tolist(), strict=True):
        rows_by_text.setdefault(codes[code], []).append(row)
    return rows_by_text


def resolve_model_reference(model: Model, name: str) -> list[Key]:
    """Return the root keys of the models and NWDs with the file name `name`."""
    models, containers = model.get_files()
    files = [*containers, *models]
    if indexes := find_models_by_name(files, name):
        return [files[index].key for index in indexes]
    names = join_names([file.name for file in models])
    raise NwdError("NOT_FOUND", f"No model is called {name[:120]!r}.", f"The models are: {names}.")
