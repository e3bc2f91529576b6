"""A saved viewpoint as a `view` node."""

import math

from pydantic import ValidationError

from nwd_gateway.formats.navisworks_xml.nodes import (
    NodeReader,
    UnsupportedItemError,
    add_comments,
    add_node,
    add_point,
)
from nwd_gateway.formats.xml_files import Node
from nwd_host.common.errors import format_validation_error
from nwd_host.contract.primitive import Point
from nwd_host.contract.views import Camera, Clipping, ClipPlane, Quaternion, SavedView, compute_direction_and_up

_PLANE_COUNT = 6
_EMPTY_BOX = (1.0, 1.0, 1.0, 0.0, 0.0, 0.0)


def read_view_node(reader: NodeReader, node: Node) -> SavedView:
    """Return the viewpoint in `node`, with lengths in meters, or raise UnsupportedItemError."""
    viewpoint = reader.require_child(node, "viewpoint")
    try:
        return SavedView(
            camera=_read_camera(reader, viewpoint),
            clipping=_read_clipping(reader, node.find("clipplaneset")),
            comments=reader.read_comments(node),
        )
    except ValidationError as error:
        raise UnsupportedItemError(format_validation_error(error).rstrip(".")) from None


def write_view_node(node: Node, view: SavedView, world_up: Point, meters_per_unit: float) -> None:
    """Write `view` and the vector `world_up` into `node`, with lengths in units of `meters_per_unit` meters."""
    if (camera := view.camera) is None:
        raise UnsupportedItemError("it has no camera")
    is_perspective = camera.projection == "perspective"
    viewpoint = add_node(
        node, "viewpoint", **({"focal": camera.focal_distance / meters_per_unit} if camera.focal_distance else {})
    )
    camera_node = add_node(
        viewpoint,
        "camera",
        projection="persp" if is_perspective else "ortho",
        near=1.0,
        far=10.0,
        aspect=16 / 9,
        height=math.radians(camera.height) if is_perspective else camera.height / meters_per_unit,
    )
    add_point(camera_node, "position/pos3f", camera.position, meters_per_unit)
    _add_rotation(camera_node, "rotation/quaternion", camera.to_quaternion())
    add_point(viewpoint, "up/vec3f", world_up)
    _write_clipping(node, view.clipping or Clipping(), meters_per_unit)
    add_comments(node, view.comments)


def _read_camera(reader: NodeReader, viewpoint: Node) -> Camera:
    camera_node, meters_per_unit = reader.require_child(viewpoint, "camera"), reader.get_meters_per_unit(viewpoint)
    direction, up = compute_direction_and_up(
        _read_rotation(reader, reader.require_child(camera_node, "rotation/quaternion"))
    )
    is_perspective = camera_node.get("projection", "persp") != "ortho"
    height = reader.read_number(camera_node, "height", math.pi / 4 if is_perspective else None)
    return Camera(
        position=reader.read_point(reader.require_child(camera_node, "position/pos3f"), meters_per_unit),
        direction=direction,
        up=up,
        projection="perspective" if is_perspective else "orthographic",
        height=math.degrees(height) if is_perspective else height * meters_per_unit,
        focal_distance=max(reader.read_number(viewpoint, "focal", 0), 0) * meters_per_unit or None,
    )


def _read_clipping(reader: NodeReader, node: Node | None) -> Clipping:
    if node is None or not reader.read_flag(node, "enabled", default=True):
        return Clipping()
    meters_per_unit = reader.get_meters_per_unit(node)
    if node.get("mode") == "box":
        low, high = (
            reader.read_point(reader.require_child(node, f"box/box3f/{end}/pos3f"), meters_per_unit)
            for end in ("min", "max")
        )
        rotation_node = node.find("box-rotation/rotation/quaternion")
        if any(start > end for start, end in zip(low, high, strict=True)):
            return Clipping()
        return Clipping(
            box=(*low, *high),
            rotation=(0, 0, 0)
            if rotation_node is None
            else _quaternion_to_euler(_read_rotation(reader, rotation_node)),
        )
    planes = []
    for plane in node.iterfind("clipplanes/clipplane[@state='enabled']/plane"):
        x, y, z = reader.read_point(reader.require_child(plane, "vec3f"))
        if not (length := math.hypot(x, y, z)):
            raise UnsupportedItemError("a section plane has no direction")
        distance = reader.read_number(plane, "distance") * meters_per_unit / length
        planes.append(ClipPlane(normal=(x / length, y / length, z / length), distance=distance))
    return Clipping(planes=planes)


def _write_clipping(view: Node, clipping: Clipping, meters_per_unit: float) -> None:
    mode = "box" if clipping.box else "planes"
    node = add_node(view, "clipplaneset", linked=0, current=0, mode=mode, enabled=bool(clipping.box or clipping.planes))
    _add_box(node, "range", _EMPTY_BOX, 1)
    planes_node = add_node(node, "clipplanes")
    unused = [None] * (_PLANE_COUNT - len(clipping.planes))
    for plane in (*clipping.planes, *unused):
        distance = plane.distance / meters_per_unit if plane else 0.0
        entry = add_node(
            planes_node, "clipplane", state="enabled" if plane else "default", distance=0.0, alignment="custom"
        )
        add_point(add_node(entry, "plane", distance=distance), "vec3f", plane.normal if plane else (0, 1, 0))
    _add_box(node, "box", clipping.box or _EMPTY_BOX, meters_per_unit if clipping.box else 1)
    _add_rotation(node, "box-rotation/rotation/quaternion", _euler_to_quaternion(clipping.rotation))


def _add_box(parent: Node, tag: str, box: tuple[float, ...], meters_per_unit: float) -> None:
    node = add_node(parent, f"{tag}/box3f")
    add_point(node, "min/pos3f", (box[0], box[1], box[2]), meters_per_unit)
    add_point(node, "max/pos3f", (box[3], box[4], box[5]), meters_per_unit)


def _read_rotation(reader: NodeReader, node: Node) -> Quaternion:
    a, b, c, d = (reader.read_number(node, part) for part in "abcd")
    if not (length := math.hypot(a, b, c, d)):
        raise UnsupportedItemError("its rotation is zero")
    return a / length, b / length, c / length, d / length


def _add_rotation(parent: Node, path: str, rotation: Quaternion) -> None:
    add_node(parent, path, **{name: float(part) for name, part in zip("abcd", rotation, strict=True)})


def _euler_to_quaternion(degrees: Point) -> Quaternion:
    """Convert rotations by `degrees` about x, then y, then z."""
    (cx, sx), (cy, sy), (cz, sz) = (
        (math.cos(half), math.sin(half)) for half in (math.radians(angle) / 2 for angle in degrees)
    )
    return (
        sx * cy * cz - cx * sy * sz,
        cx * sy * cz + sx * cy * sz,
        cx * cy * sz - sx * sy * cz,
        cx * cy * cz + sx * sy * sz,
    )


def _quaternion_to_euler(rotation: Quaternion) -> Point:
    """Invert `_euler_to_quaternion`. Half-angle sums and differences stay valid at 90 degrees about y."""
    x, y, z, w = rotation
    half_sum, half_difference = math.atan2(z + x, w - y), math.atan2(z - x, w + y)
    about_y = 2 * math.atan2(math.hypot(w + y, z - x), math.hypot(w - y, z + x)) - math.pi / 2
    a, b, c = (
        round(math.remainder(math.degrees(angle), 360), 7) + 0.0
        for angle in (half_sum - half_difference, about_y, half_sum + half_difference)
    )
    return a, b, c
