"""Landmarks: a sample of a model's elements with their centroids, for matching in its next revision."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nwd_gateway.features.model_diff.revision import get_model_elements
from nwd_gateway.features.model_positions.centroids import read_centroids
from nwd_gateway.model.index.column import Positions, to_positions
from nwd_gateway.model.index.model import Items, Model
from nwd_gateway.model.index.values import to_text
from nwd_host.contract.primitive import Message, Point
from nwd_host.geometry.rigid_motion import RigidMotion, fit_rigid_motion

_SAMPLE_SIZE = 100
_IDENTITY_COLUMNS = ("guid", "source_id")


class Landmark(Message):
    guid: str
    source_id: str
    numbered_name: str
    """The name and its ordinal among equal names, for exporters that renew every id."""
    centroid: Point
    """The surface centroid in metres. Unlike a box center, it rotates with the element."""


class ModelLandmarks:
    """The landmarks of the model at `model_index` in `Model.list_models`."""

    def __init__(self, model: Model, model_index: int) -> None:
        self._model = model
        self._elements = get_model_elements(model, model_index)
        name_counts: Counter[str] = Counter()
        self._numbered_names = []
        for name in _get_texts(self._elements, "name"):
            name_counts[name] += 1
            self._numbered_names.append(f"{name_counts[name]} {name}")

    @cached_property
    def sample(self) -> list[Landmark]:
        """Landmarks at even intervals of the tree. Elements without triangles are omitted."""
        total = self._elements.total
        rows = to_positions(np.linspace(0, total - 1, min(total, _SAMPLE_SIZE)).round().astype(int).tolist())
        elements = self._elements.take(rows)
        guids, source_ids = (_get_texts(elements, column) for column in _IDENTITY_COLUMNS)
        return [
            Landmark(guid=guid, source_id=source_id, numbered_name=self._numbered_names[row], centroid=centroid)
            for row, guid, source_id, centroid in zip(rows, guids, source_ids, self._read_centroids(rows), strict=True)
            if centroid
        ]

    def measure_motion(self, previous: Sequence[Landmark]) -> RigidMotion | None:
        """Return the model's rigid motion since the `previous` landmarks were sampled, or None if there is none."""
        if not previous or previous == self.sample:
            return None
        for field in (*_IDENTITY_COLUMNS, "numbered_name"):
            texts = _get_texts(self._elements, field) if field in _IDENTITY_COLUMNS else self._numbered_names
            counts = Counter(texts)
            row_by_text = {text: row for row, text in enumerate(texts) if text and counts[text] == 1}
            matches = [landmark for landmark in previous if getattr(landmark, field) in row_by_text]
            centroids = self._read_centroids(to_positions(row_by_text[getattr(match, field)] for match in matches))
            pairs = [(match.centroid, centroid) for match, centroid in zip(matches, centroids, strict=True) if centroid]
            if pairs and (motion := fit_rigid_motion(*np.array(pairs).transpose(1, 0, 2))):
                return motion
            if len(pairs) > len(previous) / 2 and field == "guid":
                break
        return None

    def _read_centroids(self, rows: Positions) -> list[Point | None]:
        return read_centroids(self._model, self._elements.take(rows))


def _get_texts(elements: Items, column: str) -> list[str]:
    return [to_text(value or "") for value in elements.read_column(column).to_list()]
