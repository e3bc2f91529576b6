"""Checks for duplicate models and for elements that share a GUID."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nwd_gateway.features.audit.federation.findings import Federation, Finding, summarize_names
from nwd_gateway.model.index.column import Positions, sort_unique
from nwd_gateway.model.index.values import to_text
from nwd_host.contract.keys import encode_key_step
from nwd_host.geometry.box_tree import compute_box_distances

_SAME_MODEL_FRACTION = 0.8
"""A fraction of the smaller model's GUIDs. Distinct models share a few, such as a survey marker's."""
_MAX_SHARED_MARKERS = 5
_POSITION_TOLERANCE_M = 0.01


class _Copy(NamedTuple):
    original_index: int
    reason: str


def check_duplicates(federation: Federation) -> Iterator[Finding]:
    """Yield a finding for each duplicate model in `federation`, and for duplicate GUIDs in and across models."""
    codes = federation.index.elements.read_guids(federation.elements).codes.astype(np.int64)
    element_models, elements = federation.element_models, federation.elements
    pairs, rows, counts = np.unique(
        codes * len(federation.files) + element_models, return_inverse=True, return_counts=True
    )
    guids, guid_models = np.divmod(pairs[pairs >= len(federation.files)], len(federation.files))
    copies = _find_copies(federation, guids, guid_models)
    for copy_index, copy in copies.items():
        original_name = federation.get_model_name(copy.original_index)
        text = f"{federation.get_model_name(copy_index)} repeats {original_name}: {copy.reason}."
        file = federation.files[copy_index]
        advice = f"Remove one, as with nwd_update_models(action=remove, model=#{file.document_index + 1})."
        if file.is_nested:
            advice = f"Have {federation.infos[copy_index].name} published again without it; hide it meanwhile."
        yield Finding("error", "appended_twice", text, advice, federation.get_root(copy_index))

    is_counted = (codes != 0) & ~np.isin(element_models, list(copies))
    is_repeated = is_counted & (counts[rows] > 1)
    for model_index in sort_unique(element_models[is_repeated]).tolist():
        mask = is_repeated & (element_models == model_index)
        text = (
            f"{mask.sum()} elements of {federation.get_model_name(model_index)} share {len(set(codes[mask]))} GUID(s)."
        )
        advice = "Ask its author for unique GUIDs: issues and reviews can attach to the wrong element."
        yield Finding("warning", "duplicate_guids", text, advice, elements[mask])

    models_per_guid = np.bincount(guids[~np.isin(guid_models, list(copies))], minlength=int(codes.max(initial=0)) + 1)
    if (shared := is_counted & (models_per_guid[codes] > 1)).any():
        yield _describe_shared_guids(federation, elements[shared], codes[shared])


def _describe_shared_guids(federation: Federation, elements: Positions, codes: NDArray[np.int64]) -> Finding:
    index = federation.index
    _, first_rows, inverse = np.unique(codes, return_index=True, return_inverse=True)
    boxes, names = index.boxes.read_boxes(elements), index.tree.names.take(elements)
    is_displaced = compute_box_distances(boxes, boxes[first_rows][inverse]) > _POSITION_TOLERANCE_M
    are_identical = not is_displaced.any() and (names.codes == names.codes[first_rows][inverse]).all()
    models = summarize_names(
        [
            federation.get_model_name(model_index)
            for model_index in sort_unique(index.get_model_indexes(elements)).tolist()
        ]
    )
    element_names = summarize_names(
        [to_text(name or "(unnamed)") for name in names.take(first_rows.astype(np.int32)).to_list()]
    )
    text = f"{len(first_rows)} GUID(s) are in more than one of {models}: {element_names}."
    if are_identical and len(first_rows) <= _MAX_SHARED_MARKERS:
        advice = "Each trade has its copy of one object. Leave the copies out of totals and clash tests."
        return Finding("note", "duplicate_guids", text, advice, elements)
    advice = "Agree which model owns these elements: they count twice, and a GUID no longer names one of them."
    return Finding("warning", "duplicate_guids", text, advice, elements)


def _find_copies(federation: Federation, guids: NDArray[np.int64], guid_models: NDArray[np.int64]) -> dict[int, _Copy]:
    """Return the original of each model that duplicates an earlier one, by the duplicate's model index."""
    copies: dict[int, _Copy] = {}
    first_by_location: dict[tuple[Path, str], int] = {}
    for model_index, (file, info) in enumerate(zip(federation.files, federation.infos, strict=True)):
        location = Path(info.path), file.key.removeprefix(encode_key_step(file.document_index))
        if location[0].is_absolute() and (first := first_by_location.setdefault(location, model_index)) != model_index:
            copies[model_index] = _Copy(first, "it is the same file")

    models_by_guid: defaultdict[int, list[int]] = defaultdict(list)
    is_shared = np.bincount(guids)[guids] > 1
    for guid, guid_model in zip(guids[is_shared].tolist(), guid_models[is_shared].tolist(), strict=True):
        models_by_guid[guid].append(guid_model)
    shared_counts: Counter[tuple[int, int]] = Counter()
    for models, count in Counter(map(tuple, models_by_guid.values())).items():
        shared_counts.update(dict.fromkeys(combinations(models, 2), count))
    sizes = np.bincount(guid_models)
    for (first, second), count in sorted(shared_counts.items()):
        smaller, larger = sorted(sizes[[first, second]].tolist())
        if count >= _SAME_MODEL_FRACTION * smaller and count > larger / 2:
            copies.setdefault(second, _Copy(first, f"{count} of its {sizes[second]} GUIDs are the same"))
    return copies
