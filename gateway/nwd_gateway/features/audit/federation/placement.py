"""Checks for models with a wrong position or scale, and for outlying elements."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nwd_gateway.features.audit.federation.coordinates import EXPORT_ADVICE
from nwd_gateway.features.audit.federation.findings import Federation, Finding
from nwd_gateway.features.audit.federation.storeys import check_storeys, describe_storey_scale_error
from nwd_gateway.features.model_diff.meshes import read_shapes
from nwd_gateway.features.model_positions.movement import MOVED_ADVICE, find_unaccepted_motions
from nwd_gateway.model.index.boxes import Boxes
from nwd_gateway.model.index.column import Positions, mask_to_positions
from nwd_gateway.model.index.model import Items
from nwd_gateway.model.index.values import to_text
from nwd_host.geometry.arrays import Floats
from nwd_host.geometry.box_tree import compute_box_distances
from nwd_host.geometry.surface_moments import compute_radii

_FAR_DISTANCE_M = 200.0
_FAR_SIZE_FACTOR = 3.0
_MIN_MODEL_SIZE_M = 0.5
_MAX_MEDIAN_LENGTH_M = 300.0
_MAX_MEDIAN_THICKNESS_M = 5.0
_THICKNESS_SAMPLE_SIZE = 50
_DOOR_HEIGHTS_M = (1.0, 6.0)
_MIN_SCALE_ELEMENTS = 3
_MIN_OUTLINE_ELEMENTS = 20
_OUTLINE_TOLERANCE = 0.15
"""The fraction of its width and depth by which one building's outline differs between disciplines."""
_MIN_SHIFT_M = 2.0
_MAX_SHIFT_FRACTION = 0.8
"""A fraction of the outline's width and depth. Beyond it, similar outlines may be two identical buildings."""


class _ModelGeometry(NamedTuple):
    """The elements of one model that have geometry."""

    elements: Positions
    boxes: Boxes
    core: Boxes
    """The bounding box without the outermost 10% of the elements on each side."""

    @property
    def size(self) -> float:
        return float(np.linalg.norm(self.core[3:] - self.core[:3]))


class _Shift(NamedTuple):
    """A model's horizontal offset in metres from a reference model with the same outline."""

    model_index: int
    reference_index: int
    x: float
    y: float


def check_movement(federation: Federation) -> Iterator[Finding]:
    """Yield an error for each model in `federation` that has moved from its accepted position."""
    for model_index, motion in find_unaccepted_motions(federation.model).items():
        text = f"{federation.get_model_name(model_index)} has {motion.describe()} as a whole since it was last loaded."
        yield Finding("error", "moved", text, MOVED_ADVICE, federation.get_root(model_index))


def check_placement(federation: Federation) -> Iterator[Finding]:
    """Yield findings on the scale, position, outliers and storeys of each model in `federation`.

    A wrong scale also displaces a model, and either shifts its storeys, so only the root cause is reported.
    """
    geometries = dict(_read_geometries(federation))
    get_name, get_root = federation.get_model_name, federation.get_root
    misplaced = set()
    for index, geometry in geometries.items():
        if evidence := _describe_scale_error(federation, geometry) or describe_storey_scale_error(federation, index):
            misplaced.add(index)
            advice = "Check the file's length unit, and export it again."
            yield Finding("error", "scale", f"{get_name(index)}: {evidence}.", advice, get_root(index))

    valid = {index: geometry for index, geometry in geometries.items() if index not in misplaced}
    main_group = _find_main_group(valid)
    for index in sorted(valid.keys() - main_group):
        misplaced.add(index)
        nearest = min(main_group, key=lambda other: float(compute_box_distances(valid[index].core, valid[other].core)))
        x, y, z = (valid[index].core - valid[nearest].core).reshape(2, 3).mean(axis=0).tolist()
        text = f"{get_name(index)} lies about ({x:.0f}, {y:.0f}, {z:.0f}) m from {get_name(nearest)}."
        yield Finding("error", "far_away", text, EXPORT_ADVICE, get_root(index))

    for shift in _find_shifted_models({index: valid[index] for index in sorted(main_group)}):
        offset = f"about ({shift.x:.0f}, {shift.y:.0f}) m aside"
        text = f"{get_name(shift.model_index)} has the outline of {get_name(shift.reference_index)}, {offset}."
        advice = "Look at both with nwd_capture_image. If it is one building, have it exported in shared coordinates."
        yield Finding("warning", "shifted", text, advice, get_root(shift.model_index))

    for index, geometry in valid.items():
        outliers = np.arange(len(geometry.elements))
        for other in (geometry, *valid.values()):
            distances = compute_box_distances(geometry.boxes[outliers], other.core)
            outliers = outliers[distances > _compute_far_distance(other.size)]
        if len(outliers):
            max_distance = compute_box_distances(geometry.boxes[outliers], geometry.core).max()
            text = f"{len(outliers)} element(s) of {get_name(index)} lie up to {max_distance:.0f} m from the rest."
            advice = "Ask its author to delete or move them; hide them meanwhile."
            yield Finding("warning", "stray_elements", text, advice, geometry.elements[outliers])
    yield from check_storeys(federation, misplaced)


def _read_geometries(federation: Federation) -> Iterator[tuple[int, _ModelGeometry]]:
    federation.index.boxes.read_boxes(federation.elements)
    for index in range(len(federation.files)):
        elements = federation.get_elements(index)
        boxes = federation.index.boxes.read_boxes(elements)
        if len(rows := mask_to_positions(~np.isnan(boxes[:, 0]))):
            yield index, _ModelGeometry(elements[rows], boxes[rows], _compute_trimmed_box(boxes[rows], 0.1))


def _compute_trimmed_box(boxes: Boxes, fraction: float) -> Boxes:
    low = np.quantile(boxes[:, :3], fraction, axis=0, method="higher")
    high = np.quantile(boxes[:, 3:], 1 - fraction, axis=0, method="lower")
    return np.concatenate([np.minimum(low, high), np.maximum(low, high)])


def _find_shifted_models(geometries: dict[int, _ModelGeometry]) -> Iterator[_Shift]:
    """Yield each model that partly overlaps another with the same outline.

    The reference is the model that more others align with, and on a tie the one appended first.
    """
    indexes = [index for index, geometry in geometries.items() if len(geometry.elements) >= _MIN_OUTLINE_ELEMENTS]
    outlines = np.array([_compute_trimmed_box(geometries[index].boxes, 0.02) for index in indexes]).reshape(-1, 2, 3)
    sizes, centers = (outlines[:, 1] - outlines[:, 0])[:, :2], outlines.mean(axis=1)[:, :2]
    shifts = centers[:, None] - centers
    is_similar = np.asarray((abs(sizes[:, None] - sizes) <= _OUTLINE_TOLERANCE * sizes).all(axis=2))
    is_aligned = is_similar & (abs(shifts) <= np.maximum(_MIN_SHIFT_M, _OUTLINE_TOLERANCE * sizes)).all(axis=2)
    starts_below_top = outlines[:, None, 0, 2] < outlines[:, 1, 2]
    overlap = (abs(shifts) < _MAX_SHIFT_FRACTION * sizes).all(axis=2) & starts_below_top & starts_below_top.T
    order = np.argsort(-is_aligned.sum(axis=1), kind="stable").tolist()
    for rank, row in enumerate(order):
        other = next(
            (candidate for candidate in order[:rank] if is_similar[row, candidate] and overlap[row, candidate]), None
        )
        if other is not None and not is_aligned[row, other]:
            yield _Shift(indexes[row], indexes[other], *shifts[row, other].tolist())


def _describe_scale_error(federation: Federation, geometry: _ModelGeometry) -> str | None:
    if len(geometry.elements) < _MIN_SCALE_ELEMENTS:
        return None
    sizes = geometry.boxes[:, 3:] - geometry.boxes[:, :3]
    median_length = np.median(sizes.max(axis=1))
    # Rails, kerbs and road layers are that long too, but their thickness is ordinary.
    if median_length > _MAX_MEDIAN_LENGTH_M and _measure_thickness(federation, geometry) > _MAX_MEDIAN_THICKNESS_M:
        return f"its typical element is {median_length:.0f} m long"
    if geometry.size < _MIN_MODEL_SIZE_M and median_length < _MIN_MODEL_SIZE_M / 10:
        return f"the model is about {geometry.size * 1000:.0f} mm across"
    doors = federation.index.elements.read_types(geometry.elements).test_values(
        lambda name: to_text(name) in ("IfcDoor", "Doors")
    )
    if doors.sum() >= _MIN_SCALE_ELEMENTS:
        # Hatches and hangar doors exist, so every door has to be out of range.
        heights = sizes[doors, 2]
        if heights.max() < _DOOR_HEIGHTS_M[0] or heights.min() > _DOOR_HEIGHTS_M[1]:
            return f"its doors are {np.median(heights):.2f} m high"
    return None


def _measure_thickness(federation: Federation, geometry: _ModelGeometry) -> float:
    """Return the median element extent in metres along the thinnest principal axis, at any slope."""
    sample = geometry.elements[:: max(len(geometry.elements) // _THICKNESS_SAMPLE_SIZE, 1)]
    shapes = read_shapes(federation.model, Items(federation.index, sample))
    boxes: Boxes = shapes["box"]
    corner_counts: Floats = shapes["vertex_count"]
    thicknesses = np.where(
        corner_counts > 0, 2 * compute_radii(shapes)[:, 0], (boxes[:, 3:] - boxes[:, :3]).min(axis=1)
    )
    return float(np.nanmedian(thicknesses))


def _find_main_group(geometries: dict[int, _ModelGeometry]) -> set[int]:
    """Return the cluster of nearby models with the most models, then the most elements."""
    cores = np.array([geometry.core for geometry in geometries.values()])
    groups: list[set[int]] = []
    for index, geometry in geometries.items():
        distances = zip(geometries.items(), compute_box_distances(cores, geometry.core).tolist(), strict=True)
        near = {
            other
            for (other, other_geometry), distance in distances
            if distance <= _FAR_DISTANCE_M or distance <= _compute_far_distance(min(geometry.size, other_geometry.size))
        }
        merged = {index}.union(*(group for group in groups if group & near))
        groups = [*(group for group in groups if not group & near), merged]
    return max(
        groups, key=lambda group: (len(group), sum(len(geometries[member].elements) for member in group)), default=set()
    )


def _compute_far_distance(size: float) -> float:
    return max(_FAR_DISTANCE_M, _FAR_SIZE_FACTOR * size)
