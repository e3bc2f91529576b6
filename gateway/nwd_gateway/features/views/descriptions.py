"""Cameras and sections as replies describe them, in metres and degrees."""

from collections.abc import Sequence

from nwd_gateway.core.results import Result
from nwd_host.contract.views import Camera, Clipping


class CameraDescription(Result):
    """A camera in the form that `set_view` accepts."""

    position: list[float]
    target: list[float]
    up: list[float]
    field_of_view: float | None = None
    view_height: float | None = None
    projection: str


class SectionBox(Result):
    """A section box, which may be rotated."""

    box: list[float]
    rotation: list[float] | None = None


class SectionPlane(Result):
    """One section plane."""

    normal: list[float]
    distance: float


class SectionPlanes(Result):
    """A section that consists of planes."""

    planes: list[SectionPlane]


class ViewDescription(Result):
    """A camera and a section."""

    camera: CameraDescription | None
    section: SectionBox | SectionPlanes | None
    units: str


def describe_view(camera: Camera | None, clipping: Clipping | None) -> ViewDescription:
    """Return `camera` and `clipping` with rounded values."""
    return ViewDescription(
        camera=_describe_camera(camera) if camera else None,
        section=_describe_clipping(clipping) if clipping else None,
        units="m, deg",
    )


def round_values(values: Sequence[float], digits: int = 4) -> list[float]:
    """Round each of `values` to `digits` decimal places, without negative zeros."""
    return [round(value, digits) + 0.0 for value in values]


def _describe_camera(camera: Camera) -> CameraDescription:
    _, up, forward = camera.compute_axes()
    distance = max(camera.focal_distance or 10, 0.1)
    is_perspective, height = camera.projection == "perspective", round(camera.height, 4)
    return CameraDescription(
        position=round_values(camera.position),
        target=round_values([start + distance * step for start, step in zip(camera.position, forward, strict=True)]),
        up=round_values(up, 6),
        field_of_view=height if is_perspective else None,
        view_height=None if is_perspective else height,
        projection=camera.projection,
    )


def _describe_clipping(clipping: Clipping) -> SectionBox | SectionPlanes | None:
    if clipping.box:
        rotation = round_values(clipping.rotation) if any(clipping.rotation) else None
        return SectionBox(box=round_values(clipping.box), rotation=rotation)
    planes = [
        SectionPlane(normal=round_values(plane.normal, 6), distance=round(plane.distance, 4))
        for plane in clipping.planes
    ]
    return SectionPlanes(planes=planes) if planes else None
