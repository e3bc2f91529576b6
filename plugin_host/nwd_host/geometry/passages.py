"""Whether services pass through a plate, run inside it or only graze it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from nwd_host.geometry.arrays import Floats, compute_area_vectors, compute_lengths, label_components
from nwd_host.geometry.box_tree import find_box_pairs
from nwd_host.geometry.plates import Plate, Section
from nwd_host.geometry.triangles import clip_to_heights

type Passage = Literal["through", "inside", "graze"]
type ServiceForm = Literal["segment", "fitting", "equipment"]

JOINT_GAP_M = 0.015
"""Parts this close belong to one run: a part that overlaps by less than a test's tolerance is not among them."""
_FACE_ERROR_M = 0.002
_MAX_ALONG_SINE = 0.26
"""A segment within 15 degrees of the plate's faces runs along it."""
_EQUAL_RATIO = 0.9
_MIN_STRAIGHT_SHARE = 0.9
_MAX_BENT_CROSSING_M = 0.6
_AXIS_SAMPLES = np.array([0.5, 0.25, 0.75, 0.05, 0.95])


class Service(NamedTuple):
    corners: Floats
    """World triangles (n, 3, 3)."""
    form: ServiceForm
    axes: Floats
    """The unit directions that may be the run of a straight segment: none, one, or three for a rectangular one."""


class _Contact(NamedTuple):
    passage: Passage | None
    """None if it depends on the connected parts."""
    reaches_low: bool
    reaches_high: bool
    is_centered: bool
    """The service's center is within the plate's thickness."""
    is_in_outline: bool
    box: Floats
    """Of the part within the thickness, in the plate's main frame."""


def find_run_axes(corners: Floats) -> Floats:
    """Return the candidates for the direction of the segment with the triangles `corners`. See `Service.axes`."""
    vectors = compute_area_vectors(corners - corners[0, 0])
    areas = compute_lengths(vectors)
    normals = vectors / areas.clip(1e-30)[:, None]
    moments, axes = np.linalg.eigh(vectors.T @ normals)
    axes = axes.T
    if moments[1] > _EQUAL_RATIO * moments[2]:
        axes = axes[:1]
    elif moments[0] > _EQUAL_RATIO * moments[1]:
        axes = axes[2:]
    cosines = np.abs(axes @ normals.T)
    is_prism_axis = ((cosines < 0.05) | (cosines > 0.95)) @ areas >= _MIN_STRAIGHT_SHARE * areas.sum()
    candidates: Floats = axes[is_prism_axis]
    return candidates


def select_run_axis(service: Service, length: float) -> Service:
    """Return `service` with the one of its axes along which it is `length` meters long; the longest if that is NaN."""
    extents = np.ptp(service.axes @ service.corners.reshape(-1, 3).T, axis=1)
    row = extents.argmax() if np.isnan(length) else np.abs(extents - length).argmin()
    return service._replace(axes=service.axes[row : row + 1])


def classify_passages(plate: Plate, services: Sequence[Service], points: Floats) -> list[Passage]:
    """Return how each of `services` meets `plate`. `points` (n, 3) has a world point of each overlap.

    A fitting, or a segment that ends inside the plate, takes the passage of the run that it is part of.
    """
    contacts = [
        _measure_contact(plate, service, point - plate.origin) for service, point in zip(services, points, strict=True)
    ]
    is_open = np.array([contact.passage is None for contact in contacts])
    boxes = np.array([contact.box for contact in contacts])
    first, second = find_box_pairs(boxes, boxes, JOINT_GAP_M)
    is_joint = is_open[first] & is_open[second]
    labels = label_components(len(contacts), first[is_joint], second[is_joint]).tolist()
    members: dict[int, list[_Contact]] = {}
    neighbors: dict[int, set[Passage | None]] = {}
    for label, contact in zip(labels, contacts, strict=True):
        members.setdefault(label, []).append(contact)
    for row, other in zip(first.tolist(), second.tolist(), strict=True):
        neighbors.setdefault(labels[row], set()).add(contacts[other].passage)
    passages = {label: _classify_run(parts, neighbors.get(label, set())) for label, parts in members.items()}
    return [contact.passage or passages[label] for label, contact in zip(labels, contacts, strict=True)]


def _classify_run(parts: list[_Contact], neighbors: set[Passage | None]) -> Passage:
    if "inside" in neighbors:
        return "inside"
    if "through" in neighbors:
        return "through"
    parts = [part for part in parts if part.is_in_outline]
    if any(part.reaches_low for part in parts) and any(part.reaches_high for part in parts):
        return "through"
    return "inside" if any(part.is_centered for part in parts) else "graze"


def _measure_contact(plate: Plate, service: Service, point: Floats) -> _Contact:
    section = frame, box = plate.find_section(point)
    low, high = box[2], box[5]
    coordinates = frame @ (service.corners.reshape(-1, 3) - plate.origin).T
    minimum, maximum = coordinates.min(axis=1), coordinates.max(axis=1)
    center = (minimum + maximum) / 2
    clipped = _clip_to_layer(coordinates, low, high)
    clipped_minimum, clipped_maximum = clipped.min(axis=1), clipped.max(axis=1)
    clipped_center = (clipped_minimum + clipped_maximum) / 2
    reaches_low, reaches_high = minimum[2] <= low + _FACE_ERROR_M, maximum[2] >= high - _FACE_ERROR_M
    is_centered = low - _FACE_ERROR_M <= center[2] <= high + _FACE_ERROR_M
    is_in_outline = bool((clipped_center[:2] >= box[:2]).all() and (clipped_center[:2] <= box[3:5]).all())

    passage: Passage | None = None
    if service.form == "equipment":
        passage = "inside" if is_in_outline and not (reaches_low or reaches_high) else "graze"
    elif len(service.axes):
        axis = frame @ service.axes[0]
        if abs(axis[2]) < _MAX_ALONG_SINE:
            offsets = axis @ clipped - axis @ center
            is_inside = _is_line_inside(plate, section, center, axis, (offsets.min(), offsets.max()), frame @ point)
            passage = "inside" if is_inside else "graze"
        elif reaches_low and reaches_high:
            passage = "through" if is_in_outline else "graze"
    elif service.form == "segment" and (clipped_maximum - clipped_minimum).max() > _MAX_BENT_CROSSING_M:
        depth = clipped_maximum[2] - clipped_minimum[2]
        passage = "inside" if is_centered or depth > (high - low) / 2 else "graze"

    if frame is not plate.main_section.frame:
        clipped = plate.main_section.frame @ frame.T @ clipped
        clipped_minimum, clipped_maximum = clipped.min(axis=1), clipped.max(axis=1)
    main_box = np.concatenate([clipped_minimum, clipped_maximum])
    return _Contact(passage, reaches_low, reaches_high, is_centered, is_in_outline, main_box)


def _clip_to_layer(coordinates: Floats, low: float, high: float) -> Floats:
    """Return the corners (3, n) of the triangles' parts between the heights `low` and `high`; all if there are none."""
    heights = coordinates[2]
    if heights.min() >= low and heights.max() <= high:
        return coordinates
    clipped, _ = clip_to_heights(coordinates, low, high)
    return clipped if clipped.size else coordinates


def _is_line_inside(
    plate: Plate, section: Section, center: Floats, axis: Floats, span: tuple[float, float], point: Floats
) -> bool:
    """Return whether the center line enters `plate` within the offsets `span`. All are in the frame of `section`."""
    offsets = np.append(axis @ (point - center), span[0] + (span[1] - span[0]) * _AXIS_SAMPLES)
    samples = center + offsets[:, None] * axis
    is_in_box = ((samples >= section.box[:3] - _FACE_ERROR_M) & (samples <= section.box[3:] + _FACE_ERROR_M)).all(1)
    return any(plate.find_chord(sample @ section.frame, section.frame[2]) for sample in samples[is_in_box])
