"""An element's dimensions along its own axes, and its area and volume, from triangles."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Literal, NamedTuple, Protocol

import numpy as np
from manifold3d import Manifold, Mesh64, OpType

from nwd_host.geometry.arrays import Floats, compute_area_vectors, compute_lengths, cross, dot
from nwd_host.geometry.body import Body
from nwd_host.geometry.solid import EROSION_M, compute_offset_directions, restore_volume
from nwd_host.geometry.triangles import drop_parallel_axes, find_main_normals

type Form = Literal["segment", "member", "wall", "upright", "other"]
"""The element's category, which determines the names of its axes.

A `segment` (duct, pipe, tray) is as long as its run, however short. A `member` (beam, column, bar) is as long as its
longest axis. The height of a `wall` or of an `upright` element (slab, door, space) is its most vertical axis. Any
`other` is named like a member if it is round or slender, and else like an upright element.
"""

_UP = np.array((0.0, 0.0, 1.0))
_ALIGNED_SINE = 0.005
"""Allows for vertices in single precision."""
_STRAIGHT_SINE = math.sin(math.radians(3))
_MIN_STRAIGHT_SHARE = 0.3
_MIN_ALIGNED_SHARE = 0.3
_SLENDER_RATIO = 3
_MAX_CAPPED_AREA_RATIO = 1.002
_SUPPORT_DIRECTIONS = np.exp(1j * (np.arange(48) * math.tau / 48 + 0.01))
_PLAN_DIRECTIONS = np.exp(1j * np.radians(np.arange(180)))


class Dimensions(NamedTuple):
    """In meters; NaN where the shape has none."""

    length: float = math.nan
    width: float = math.nan
    height: float = math.nan
    diameter: float = math.nan


class Shape(NamedTuple):
    dimensions: Dimensions
    axes: Floats
    """Orthonormal rows: the world directions of the length, the width and the height, each of either sign."""


class Amounts(NamedTuple):
    area: float = math.nan
    """Of the whole surface, in square meters."""
    volume: float = math.nan
    """In cubic meters; NaN for an open surface."""


class StatedAxis(Protocol):
    """A segment's world direction, of any length, from its ports or else only from its extrusion."""

    @property
    def direction(self) -> tuple[float, float, float]: ...
    @property
    def is_from_ports(self) -> bool: ...


class RunHint(NamedTuple):
    """The source file's data on a segment. The mesh of a short rectangular one does not determine its axis."""

    axis: StatedAxis | None = None
    length: float = math.nan
    """The stated length in meters, which only selects the axis that has this extent."""


class _Surface(NamedTuple):
    points: Floats
    normals: Floats
    area_shares: Floats


def measure_dimensions(corners: Floats, form: Form = "other", hint: RunHint | None = None) -> Dimensions:
    """Return the dimensions of the triangles `corners` (n, 3, 3), which are in meters with Z up.

    `form` determines which axis is which dimension. `hint` applies only to a segment.
    """
    return measure_shape(corners, form, hint).dimensions


def measure_shape(corners: Floats, form: Form = "other", hint: RunHint | None = None) -> Shape:
    """Return the result of `measure_dimensions` for `corners`, `form` and `hint`, with the element's own axes."""
    corners = corners - corners[:1, :1]
    area_vectors = compute_area_vectors(corners)
    areas = compute_lengths(area_vectors)
    if not (has_area := areas > 1e-14).any():
        return Shape(Dimensions(), np.eye(3))
    corners, areas = corners[has_area], areas[has_area]
    surface = _Surface(corners.reshape(-1, 3), area_vectors[has_area] / areas[:, None], areas / areas.sum())
    main_normals = find_main_normals(corners)
    axis, aligned_share = _find_prism_axis(surface, main_normals)
    # A coarse pipe is round, and an octagonal column is not.
    min_side_count = 8 if form == "segment" else 12
    diameter = _fit_diameter(surface.points, axis, min_side_count) if aligned_share > _MIN_ALIGNED_SHARE else math.nan
    if not math.isnan(diameter):
        length = float(np.ptp(surface.points @ axis))
        if form in ("wall", "upright") and abs(axis[2]) > math.sqrt(0.5):
            return Shape(Dimensions(diameter, diameter, length, diameter), np.array((*build_plane(axis), axis)))
        return Shape(Dimensions(length, diameter, diameter, diameter), np.array((axis, *build_plane(axis))))

    axes = _find_axes(surface, axis, form)
    extents = np.ptp(axes @ surface.points.T, axis=1)
    order = _order_axes(axes, extents, _find_run_axis(surface, axes, extents, form, hint or RunHint()))
    length, width, height = extents[order].tolist()
    if form in ("segment", "member", "wall") and not _is_straight(surface, axes[order]):
        # The box around a bend is neither its run nor its section.
        return Shape(Dimensions(height=height if form == "wall" else math.nan), axes[order])
    return Shape(Dimensions(length, width, height), axes[order])


def _find_prism_axis(surface: _Surface, main_normals: Floats) -> tuple[Floats, float]:
    """Return the direction that most of the surface is parallel or perpendicular to, and that share of the area."""
    crossings = [cross(first, second) for first, second in combinations(main_normals, 2)]
    candidates = np.array([*main_normals, *crossings, _UP])
    candidates = drop_parallel_axes(candidates / compute_lengths(candidates)[:, None])
    cosines = np.abs(candidates @ surface.normals.T)
    shares = ((cosines < _ALIGNED_SINE) | (cosines > 1 - _ALIGNED_SINE**2)) @ surface.area_shares
    # A tie goes to the largest face's normal.
    best = int(np.argmax(shares > shares.max() - 1e-3))
    return candidates[best], float(shares[best])


def build_plane(axis: Floats) -> Floats:
    """Return two orthonormal vectors perpendicular to `axis`. The first is horizontal."""
    first = cross(_UP, axis) if abs(axis[2]) < 1 - 1e-12 else np.array((1.0, 0.0, 0.0))
    first /= compute_lengths(first)
    return np.array((first, cross(axis, first)))


def _fit_diameter(points: Floats, axis: Floats, min_side_count: int) -> float:
    """Return the diameter of the outline seen along `axis`, or NaN if that is no circle."""
    if len(points) < 6 * min_side_count:
        return math.nan
    projected = points @ build_plane(axis).T
    supports = np.array((_SUPPORT_DIRECTIONS.real, _SUPPORT_DIRECTIONS.imag)).T @ projected.T
    outline = projected[supports.argmax(axis=1)]
    solution, *_ = np.linalg.lstsq(np.column_stack((2 * outline, np.ones(len(outline)))), (outline**2).sum(axis=1))
    offsets = (outline - solution[:2]) @ (1, 1j)
    radii, angles = np.abs(offsets), np.sort(np.angle(offsets))
    largest_gap = np.diff(angles, append=angles[0] + math.tau).max()
    is_circle = np.ptp(radii) <= 0.02 * radii.max() and largest_gap < 1.05 * math.tau / min_side_count
    return 2 * float(np.median(radii)) if is_circle else math.nan


def _find_axes(surface: _Surface, axis: Floats, form: Form) -> Floats:
    """Return three orthonormal rows: `axis`, and the two across it that the largest flat areas face."""
    plane = build_plane(axis)
    if form == "wall" and abs(axis[2]) < _ALIGNED_SINE:
        # A gable's slopes may be larger than its base.
        return np.array((axis, *plane))
    is_lateral = np.abs(surface.normals @ axis) < _ALIGNED_SINE
    directions = surface.normals[is_lateral] @ plane.T @ (1, 1j)
    shares = surface.area_shares[is_lateral]
    candidates = np.append(directions[np.argsort(-shares)[:32]], 1)
    # The fourth power identifies directions at right angles.
    is_aligned = np.abs(candidates[:, None] ** 4 - directions**4) < 4 * _ALIGNED_SINE
    aligned_shares = is_aligned @ shares
    best = candidates[aligned_shares.argmax()]
    axes = np.array((axis, *(np.array(((best.real, best.imag), (-best.imag, best.real))) @ plane)))
    facing_share = surface.area_shares[np.abs(surface.normals @ axis) > 1 - _ALIGNED_SINE**2].sum()
    if aligned_shares.max() + facing_share > _MIN_ALIGNED_SHARE:
        return axes
    return min(
        axes, _find_upright_axes(surface.points), key=lambda rows: np.ptp(rows @ surface.points.T, axis=1).prod()
    )


def _find_upright_axes(points: Floats) -> Floats:
    """Return the axes of the smallest upright box around a free-form shape, to a degree."""
    sample = points[:: max(1, len(points) // 2000), :2]
    extents = np.ptp(np.array((_PLAN_DIRECTIONS.real, _PLAN_DIRECTIONS.imag)).T @ sample.T, axis=1)
    best = _PLAN_DIRECTIONS[np.argmin(extents[:90] * extents[90:])]
    return np.array(((best.real, best.imag, 0), (-best.imag, best.real, 0), _UP))


def _find_run_axis(surface: _Surface, axes: Floats, extents: Floats, form: Form, hint: RunHint) -> int | None:
    """Return the index of the axis along which a linear element runs, or None for an upright element."""
    if form == "segment":
        return _find_segment_axis(surface, axes, extents, hint)
    is_slender = extents.max() >= _SLENDER_RATIO * np.median(extents)
    return int(extents.argmax()) if form == "member" or (form == "other" and is_slender) else None


def _find_segment_axis(surface: _Surface, axes: Floats, extents: Floats, hint: RunHint) -> int:
    hinted_index = int(np.abs(axes @ hint.axis.direction).argmax()) if hint.axis else None
    if hinted_index is not None and hint.axis and hint.axis.is_from_ports:
        return hinted_index
    if (errors := np.abs(extents - hint.length)).min() < 0.02 * hint.length:
        return int(errors.argmin())
    # Along its run, a hollow or open duct has almost no projected area.
    coverages = np.abs(axes @ surface.normals.T) @ surface.area_shares * extents
    if coverages.min() < 0.3 * np.median(coverages):
        return int(coverages.argmin())
    # Revit extrudes a horizontal duct upward from its plan, and no real section is that slender.
    if hinted_index is None or (abs(axes[hinted_index, 2]) > 0.99 and extents.max() > 4 * np.median(extents)):
        return int(extents.argmax())
    return hinted_index


def _order_axes(axes: Floats, extents: Floats, run_index: int | None) -> list[int]:
    """Return the indices of the axes of length, width and height."""
    largest_first = [index for index in np.argsort(-extents, kind="stable").tolist() if index != run_index]
    # Across a vertical run neither axis is the height, and the smaller is named so.
    height_index = max(reversed(largest_first), key=lambda index: round(abs(axes[index, 2]), 2))
    largest_first.remove(height_index)
    return [*([] if run_index is None else [run_index]), *largest_first, height_index]


def _is_straight(surface: _Surface, axes: Floats) -> bool:
    """Return whether, seen from each side, enough of the surface is parallel to the first of `axes`."""
    along, *across = np.abs(axes @ surface.normals.T)
    projected_areas = np.array(across) * surface.area_shares
    straight_areas = projected_areas @ (along < _STRAIGHT_SINE)
    return bool((straight_areas >= _MIN_STRAIGHT_SHARE * projected_areas.sum(axis=1) - 1e-6).all())


def measure_all_amounts(meshes: Iterable[Floats]) -> Iterator[Amounts]:
    """Yield the amounts of each of `meshes`. Moved copies of one mesh are measured once."""
    amounts: dict[tuple[object, ...], Amounts] = {}
    for corners in meshes:
        offsets = corners - corners[:1, :1]
        area_vectors = compute_area_vectors(offsets)
        invariants = (
            compute_lengths(area_vectors).sum(),
            (offsets**2).sum(),
            (dot(offsets[:, 0], area_vectors) ** 2).sum(),
        )
        key = (len(corners), *(f"{invariant:.5e}" for invariant in invariants))
        if key not in amounts:
            amounts[key] = measure_amounts(corners)
        yield amounts[key]


def measure_amounts(corners: Floats) -> Amounts:
    """Return the area and volume of the union of the solids that the triangles `corners` (n, 3, 3) bound."""
    if not (area := float(compute_lengths(compute_area_vectors(corners)).sum() / 2)):
        return Amounts()
    solid = Body.from_triangles(corners - corners[0, 0]).solid
    # Cracks between the faces of a tessellated solid do not make it an open surface.
    is_closed = solid.is_closed or solid.manifold.surface_area() < _MAX_CAPPED_AREA_RATIO * area
    if not (is_closed and solid.has_volume):
        return Amounts(area)
    if len(solid.manifold.decompose()) == 1:
        return Amounts(area, restore_volume(solid.manifold))
    # Dilated solids merge where they touch, which removes the faces between layers.
    vertices = solid.vertices + 2 * EROSION_M * compute_offset_directions(solid.vertices, solid.faces)
    dilated = Manifold(Mesh64(np.ascontiguousarray(vertices), solid.faces.astype(np.uint64, order="C")))
    parts = dilated.decompose()
    union = Manifold.batch_boolean([part for part in parts if part.volume() > 0], OpType.Add)
    shells = [union, *(cavity for cavity in parts if cavity.volume() < 0)]
    outer_area = sum(shell.surface_area() for shell in shells)
    volume = sum(shell.volume() for shell in shells) - EROSION_M * outer_area
    return Amounts(area * outer_area / dilated.surface_area(), volume)
