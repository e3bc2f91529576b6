"""Explanations for a clash that is no longer found although nobody fixed it."""

import operator
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from nwd_gateway.features.clash.definitions.sides import SIDE_NAMES, SideResolver
from nwd_gateway.features.clash.history.clash_matcher import NEARBY_M
from nwd_gateway.features.clash.results.notes import TestNote, parse_note
from nwd_gateway.features.clash.results.records import EARLIER_ENGINE, Clash, Element, ResultSet
from nwd_gateway.model.index.boxes import Boxes
from nwd_gateway.model.index.column import Mask, Positions, mask_to_positions, to_positions
from nwd_gateway.model.index.model import Model
from nwd_gateway.model.index.values import to_text
from nwd_gateway.model.items.references import find_by_guid, find_by_source_id
from nwd_host.contract.clash import ClashTest

if TYPE_CHECKING:
    from nwd_gateway.features.model_positions.movement import MovedModels

TEST_CHANGED = "the test was changed"

ElementLookup = Positions | str
"""The tested elements that an element of an earlier run may now be, or the reason why there is none."""


class DocumentContext:
    """The data of the open document that the explanations for all tests of one comparison share."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.sides = SideResolver(model)

    @cached_property
    def moved_models(self) -> MovedModels | None:
        """Return the models that have moved as a whole."""
        from nwd_gateway.features.model_positions.movement import describe_moved_models

        return describe_moved_models(self.model)

    @cached_property
    def loaded_files(self) -> set[str]:
        """Return the names of the loaded models, including those inside an NWD."""
        files = self.model.document.models
        return {file.name for file in self.model.list_models() if not files[file.document_index].missing}


def explain_missing_results(
    document: DocumentContext | None, before: ClashTest, after: ResultSet | None, missing: list[Clash]
) -> list[str | None]:
    """Return for each of `missing`, clashes of the test `before` that `after` lacks, why it is not fixed, or None.

    Pass `document` if it holds the later state. Without it, only what the run recorded is known.
    """
    if after is None:
        return ["the test is gone"] * len(missing)
    current = {clash.id: clash for clash in after.clashes}
    resolved = [current.get(clash.id) for clash in missing]
    recorded = [clash and clash.not_fixed for clash in resolved]
    redefined = None if have_same_criteria(before, after.test) else TEST_CHANGED
    needs_gap = [before.id == after.test.id and clash.engine != after.test.engine for clash in missing]
    has_sides = after.test.a.sets or after.test.a.key_count or after.test.a.lost_sets or before.a.key_count
    if not (document and has_sides):
        explain = _make_report_explainer(after)
        return [
            explain(clash.a) or explain(clash.b) or redefined or reason or (EARLIER_ENGINE if is_old else None)
            for clash, reason, is_old in zip(missing, recorded, needs_gap, strict=True)
        ]

    # A resolved result still refers to its elements, which then need no identity.
    pairs = [
        (new.a if new and new.a.key else old.a, new.b if new and new.b.key else old.b)
        for old, new in zip(missing, resolved, strict=True)
    ]
    locate = _make_locator(document, after.test, list({element for pair in pairs for element in pair}))
    explanations: list[str | None] = []
    candidates: list[tuple[int, int, int]] = []
    for row, (a, b) in enumerate((locate(a), locate(b)) for a, b in pairs):
        reason = a if isinstance(a, str) else b if isinstance(b, str) else redefined
        explanations.append(reason or (EARLIER_ENGINE if recorded[row] == EARLIER_ENGINE else None))
        if not explanations[row] and not isinstance(a, str) and not isinstance(b, str):
            candidates += [(row, first, second) for first, second in product(a.tolist(), b.tolist()) if first != second]
    if candidates:
        from nwd_gateway.features.clash.results.separation import explain_contacts

        rows, first, second = zip(*candidates, strict=True)
        positions = to_positions(first), to_positions(second)
        contacts = explain_contacts(document.model, after.test, *positions, [needs_gap[row] for row in rows])
        for row, contact in zip(rows, contacts, strict=True):
            explanations[row] = explanations[row] or contact or _explain_movement(document, pairs[row])
    return explanations


def explain_from_results(before: ClashTest, after: ResultSet, missing: list[Clash]) -> list[str | None]:
    """Return for each of `missing`, clashes of `before` that the run `after` lacks, why it is not fixed, or None."""
    return explain_missing_results(None, before, after, missing)


def have_same_criteria(first: ClashTest, second: ClashTest) -> bool:
    """Return whether the tests `first` and `second` agree in type, tolerance and ignore rules."""
    return _get_criteria(first) == _get_criteria(second)


def _explain_movement(document: DocumentContext, elements: Sequence[Element]) -> str | None:
    names = {moved.model for moved in document.moved_models.moved_models} if document.moved_models else set()
    return next((f"{element.model} has moved as a whole" for element in elements if element.model in names), None)


def _get_criteria(test: ClashTest) -> object:
    return test.type, round(test.tolerance, 4), parse_note(TestNote, test.note).ignore, test.native_rules


def _make_report_explainer(after: ResultSet) -> Callable[[Element], str | None]:
    """Assume, since there is no model to inspect, that a file that no clash names any more was omitted."""
    names = {side.model for clash in after.clashes if clash.status != "resolved" for side in (clash.a, clash.b)}
    return lambda side: f"no clash names {side.model} now" if side.model and side.model not in names else None


def _make_locator(
    document: DocumentContext, test: ClashTest, elements: list[Element]
) -> Callable[[Element], ElementLookup]:
    model, loaded_files = document.model, document.loaded_files
    index = model.get_index()
    nodes = index.tree.expand_subtrees(document.sides.get_positions(test, *SIDE_NAMES))
    nodes = nodes[~document.sides.skipped_as_hidden[nodes]]
    is_tested = index.tree.to_mask(index.elements.get_owners_or_self(nodes))
    keys = [element.key for element in elements if element.key]
    by_key: dict[str, Positions] = dict(zip(keys, index.tree.get_positions(keys)[:, None], strict=True))
    lost = [element for element in elements if not element.key]
    guids = {element.guid for element in lost if element.guid}
    by_guid = find_by_guid(model, guids) if guids else {}
    source_ids = {element.source_id for element in lost if element.source_id and element.guid not in by_guid}
    by_source_id = find_by_source_id(model, source_ids) if source_ids else {}

    def select_equal(positions: Positions, column: str, value: str) -> Positions:
        return positions[index.read_column(column, positions).test_values(partial(operator.eq, value))]

    def find_by_identity(element: Element) -> Positions:
        if element.key:
            return by_key[element.key]
        if element.guid in by_guid:
            positions = index.elements.get_owners_or_self(by_guid[element.guid])
            in_own_file = select_equal(positions, "model", element.model)
            return in_own_file if len(in_own_file) else positions
        positions = by_source_id.get(element.source_id, to_positions(()))
        # Source ids repeat across files, so in a file of another name the element's own name must agree.
        for column in ("type", "model" if element.model in loaded_files else "name"):
            positions = select_equal(positions, column, getattr(element, column))
        return positions

    find_successors = _make_successor_finder(model, is_tested, {element.model for element in elements})

    @cache
    def locate_element(element: Element) -> ElementLookup:
        if is_tested[positions := find_by_identity(element)].any():
            return positions[is_tested[positions]]
        if element.model and element.model not in loaded_files:
            return successors if len(successors := find_successors(element)) else f"{element.model} is not loaded"
        return "an element is no longer tested" if len(positions) else "an element is gone, or has a new identity"

    return locate_element


def _make_successor_finder(model: Model, is_tested: Mask, old_models: set[str]) -> Callable[[Element], Positions]:
    """Search by type, name and box, for a file that has another name and has kept no identities."""
    index = model.get_index()

    @cache
    def index_by_type_and_name() -> dict[tuple[str, str], list[int]]:
        positions = index.elements.find_distinct_owners(mask_to_positions(is_tested))
        # Another trade's copy of the element is not a successor.
        positions = positions[~index.read_column("model", positions).test_values(old_models.__contains__)]
        types, names = (column.to_list() for column in index.read_columns(("type", "name"), positions))
        groups: dict[tuple[str, str], list[int]] = {}
        for position, type_name, name in zip(positions.tolist(), types, names, strict=True):
            groups.setdefault((to_text(type_name or ""), to_text(name or "")), []).append(position)
        return groups

    @cache
    def sort_by_x(type_name: str, name: str) -> tuple[Positions, Boxes]:
        positions = to_positions(index_by_type_and_name().get((type_name, name), ()))
        boxes = index.boxes.read_boxes(positions)
        order = np.argsort(boxes[:, 0])
        return positions[order], boxes[order]

    def find_successors(element: Element) -> Positions:
        if not element.box:
            return to_positions(())
        positions, boxes = sort_by_x(element.type, element.name)
        start, end = boxes[:, 0].searchsorted([element.box[0] - NEARBY_M, element.box[0] + NEARBY_M])
        return positions[start:end][(abs(boxes[start:end] - element.box) <= NEARBY_M).all(axis=1)]

    return find_successors
