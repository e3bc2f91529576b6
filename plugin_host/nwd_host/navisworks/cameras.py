"""Conversion of cameras and sections between the contract's meters and degrees and Navisworks' units and radians."""

import json
import math
from typing import Any

from Autodesk.Navisworks.Api import Point3D, Rotation3D, ViewpointProjection
from System import Exception as DotNetException

from nwd_host.contract.views import Camera, Clipping, ClipPlane, compute_direction_and_up


def has_camera(viewpoint: Any) -> bool:
    """Return whether `viewpoint` has a camera. The API has no flag for it: `Position` throws without one."""
    try:
        return viewpoint is not None and viewpoint.Position is not None
    except DotNetException:
        return False


def read_camera(viewpoint: Any, meters_per_unit: float) -> Camera:
    """Return the camera of `viewpoint`, converting its lengths by `meters_per_unit`."""
    position, rotation = viewpoint.Position, viewpoint.Rotation
    direction, up = compute_direction_and_up((rotation.A, rotation.B, rotation.C, rotation.D))
    perspective = viewpoint.Projection == ViewpointProjection.Perspective
    focal_distance = viewpoint.FocalDistance * meters_per_unit if viewpoint.HasFocalDistance else 0
    return Camera(
        position=(position.X * meters_per_unit, position.Y * meters_per_unit, position.Z * meters_per_unit),
        direction=direction,
        up=up,
        projection="perspective" if perspective else "orthographic",
        height=math.degrees(viewpoint.HeightField) if perspective else viewpoint.HeightField * meters_per_unit,
        focal_distance=focal_distance if focal_distance > 0 else None,
    )


def write_camera(viewpoint: Any, camera: Camera, meters_per_unit: float) -> None:
    """Write `camera` into `viewpoint`, a copy that retains its lighting, render style and section.

    Lengths are converted by `meters_per_unit`.
    """
    perspective = camera.projection == "perspective"
    viewpoint.Position = Point3D(*(length / meters_per_unit for length in camera.position))
    viewpoint.Rotation = Rotation3D(*camera.to_quaternion())
    viewpoint.Projection = ViewpointProjection.Perspective if perspective else ViewpointProjection.Orthographic
    if camera.focal_distance:
        viewpoint.FocalDistance = camera.focal_distance / meters_per_unit
    viewpoint.HeightField = math.radians(camera.height) if perspective else camera.height / meters_per_unit


def read_clipping(text: str, meters_per_unit: float) -> Clipping:
    """Parse `text`, the JSON of `View.GetClippingPlanes`, converting its lengths by `meters_per_unit`.

    That is the only representation of a section that every year has.
    """
    section = json.loads(text or "{}")
    if not section.get("Enabled"):
        return Clipping()
    if box := section.get("OrientedBox"):
        corners = [length * meters_per_unit for corner in box["Box"] for length in corner]
        rotation = [math.degrees(angle) for angle in box.get("Rotation", (0, 0, 0))]
        return Clipping.model_validate({"box": corners, "rotation": rotation})
    planes = [plane for plane in section.get("Planes", ()) if plane.get("Enabled")]
    return Clipping(
        planes=[ClipPlane(normal=plane["Normal"], distance=plane["Distance"] * meters_per_unit) for plane in planes]
    )


def serialize_clipping(clipping: Clipping, meters_per_unit: float) -> str:
    """Return `clipping` as JSON for `View.SetClippingPlanes`, converting its lengths by `meters_per_unit`."""
    members: dict[str, object]
    if clipping.box:
        corners = [[length / meters_per_unit for length in corner] for corner in (clipping.box[:3], clipping.box[3:])]
        rotation = [math.radians(angle) for angle in clipping.rotation]
        members = {"OrientedBox": _make_typed_object("OrientedBox3D", Box=corners, Rotation=rotation)}
    else:
        planes = [
            _make_typed_object(
                "ClipPlane", Normal=plane.normal, Distance=plane.distance / meters_per_unit, Enabled=True
            )
            for plane in clipping.planes
        ]
        members = {"Planes": planes, "Linked": False}
    return json.dumps(_make_typed_object("ClipPlaneSet", **members, Enabled=bool(clipping.box or clipping.planes)))


def _make_typed_object(name: str, **members: object) -> dict[str, object]:
    return {"Type": name, "Version": 1, **members}
