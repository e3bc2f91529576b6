"""How the elements of one run's record differ from those of another, in words."""

import re
from bisect import bisect_right
from functools import cache
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np

from nwd_gateway.features.model_diff.element_matcher import ElementMatching, get_box_sizes, get_identity, pair_models
from nwd_gateway.features.model_diff.revision import Revision
from nwd_gateway.model.index.column import Mask, Positions, to_positions
from nwd_host.geometry.arrays import Floats
from nwd_host.geometry.surface_moments import Shapes, classify_changes, create_empty_shapes

CauseKind = Literal["added", "removed", "moved", "rotated", "reshaped", "scope", "export"]

NO_ROW = -1
TOLERANCE_M = 0.001


class ElementCause(NamedTuple):
    """An element, and what happened to it between two runs."""

    kind: CauseKind
    label: str
    """Such as `beam B12`."""
    change: str
    """Such as `lowered 80 mm`."""
    model: str
    identity: str
    """Its GUID, or else its source id."""

    @property
    def text(self) -> str:
        """Return the label followed by the change."""
        return f"{self.label}, {self.change}"


class RecordedElements:
    """The elements of `models`, the outlines of one run, in one sequence of rows."""

    def __init__(self, models: list[Revision]) -> None:
        self.models = models
        self.starts = [0, *accumulate(map(len, models))]
        shapes = (model.get_shapes(_list_rows(model)) for model in models)
        self.shapes: Shapes = np.concatenate([create_empty_shapes(0), *shapes])
        self.has_shape: Mask = ~np.isnan(self.shapes["box"][:, 0])
        self.boxes: Floats = np.concatenate([np.empty((0, 6)), *(model.boxes for model in models)])
        """Including each element's parts."""
        self.partners: Positions = np.full(len(self.shapes), NO_ROW, np.int32)
        """For each row, the same element's row in the other run."""

    def build_cause(self, row: int, kind: CauseKind, change: str) -> ElementCause:
        """Return the element at `row` as a cause of `kind`, with the description `change`."""
        index = bisect_right(self.starts, row) - 1
        model, row = self.models[index], row - self.starts[index]
        label = format_element_label(model.identities.type[row], model.identities.name[row])
        return ElementCause(kind, label, change, model.title, get_identity(model, row))


class ElementChanges:
    """The matching of the outlines `before` with the outlines `after`."""

    def __init__(self, before: list[Revision], after: list[Revision]) -> None:
        self.old, self.new = RecordedElements(before), RecordedElements(after)
        for old_index, new_index in pair_models(before, after):
            old, new = before[old_index], after[new_index]
            pairs = ElementMatching(old, new, _list_rows(old), _list_rows(new), TOLERANCE_M).pairs
            old_rows, new_rows = pairs[0] + self.old.starts[old_index], pairs[1] + self.new.starts[new_index]
            self.old.partners[old_rows], self.new.partners[new_rows] = new_rows, old_rows
        new_rows = np.flatnonzero(self.new.partners != NO_ROW)
        new_rows = new_rows[self.new.has_shape[new_rows] & self.old.has_shape[self.new.partners[new_rows]]]
        old_shapes, new_shapes = self.old.shapes[self.new.partners[new_rows]], self.new.shapes[new_rows]
        changes = classify_changes(old_shapes, new_shapes, np.zeros(3), TOLERANCE_M)
        self._kinds: dict[int, CauseKind] = {}
        self._kinds |= dict.fromkeys(new_rows[changes.moved].tolist(), "moved")
        self._kinds |= dict.fromkeys(new_rows[changes.rotated].tolist(), "rotated")
        self._kinds |= dict.fromkeys(new_rows[changes.reshaped].tolist(), "reshaped")
        self._causes: dict[int, ElementCause] = {}

    def describe_change(self, new_row: int) -> ElementCause | None:
        """Return how the geometry of the matched element at `new_row` changed, or None if it did not."""
        if new_row not in self._causes and (kind := self._kinds.get(new_row)):
            old_box, new_box = self.old.shapes["box"][self.new.partners[new_row]], self.new.shapes["box"][new_row]
            self._causes[new_row] = self.new.build_cause(new_row, kind, _describe_boxes(kind, old_box, new_box))
        return self._causes.get(new_row)


def format_element_label(type_name: str, name: str) -> str:
    """Return `beam B12` for the `type_name` IfcBeam and the `name` B12. A noun that `name` contains is not repeated."""
    noun = _to_noun(type_name)
    return name if name and noun in name.casefold() else f"{noun or 'element'} {name}".strip()


def describe_translation(translation: Floats) -> str:
    """Return the x, y, z `translation` in meters as text, such as `lowered 80 mm and moved 200 mm in -x`."""
    x, y, z = (round(length * 1000) for length in translation.tolist())
    steps = [
        f"{abs(length)} mm in {'+' if length > 0 else '-'}{axis}" for axis, length in (("x", x), ("y", y)) if length
    ]
    parts = [f"{'raised' if z > 0 else 'lowered'} {abs(z)} mm"] if z else []
    return " and ".join([*parts, f"moved {' and '.join(steps)}"] if steps else parts)


@cache
def _to_noun(type_name: str) -> str:
    if type_name.lower().startswith("ifc"):
        return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"(?i)^ifc|(standard|elemented)case$", "", type_name)).lower()
    # Revit's categories are plurals.
    return re.sub(r"(?<![siu])s$", "", re.sub(r"ies$", "y", type_name.lower()))


def _describe_boxes(kind: CauseKind, old: Floats, new: Floats) -> str:
    low, high = (new - old).reshape(2, 3)
    if kind == "moved":
        return describe_translation((low + high) / 2) or "moved"
    if kind == "rotated":
        return " and ".join(filter(None, ["rotated", describe_translation((low + high) / 2)]))
    is_resized = np.abs(high - low) > TOLERANCE_M
    sizes = (get_box_sizes(np.array([old, new])) * 1000).round().astype(int).T.tolist()
    extents = [f"{axis} {a} to {b} mm" for axis, (a, b), flag in zip("xyz", sizes, is_resized, strict=True) if flag]
    # On a resized axis, only the distance that both ends have covered is a translation.
    translation = np.where(low * high > 0, np.sign(low) * np.minimum(np.abs(low), np.abs(high)), 0)
    reshaped = f"reshaped (extent in {', '.join(extents)})" if extents else "reshaped within the same extents"
    return " and ".join(filter(None, [reshaped, describe_translation(translation)]))


def _list_rows(model: Revision) -> Positions:
    return to_positions(range(len(model)))
