"""The files that the stand-in opens: scenes exported from IFC files, and generated ones."""

import hashlib
import math
import os
import struct
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from nwd_host.common.atomic_file import replace_atomically
from tests.standin.build import CACHE, hash_sources

_GROUP, _LAYER, _COMPOSITE, _GEOMETRY = 0, 1, 2, 16
_UNITS = {"metre": "Meters", "centimetre": "Centimeters", "millimetre": "Millimeters", "foot": "Feet", "inch": "Inches"}
_MEASURES = {"m": "DoubleLength", "m2": "DoubleArea", "m3": "DoubleVolume"}
_IFC_HOST_ONLY_PROPERTIES = ("WorldElevation", "Storey", "Layer")


class Mesh(NamedTuple):
    """numpy arrays, named as in a JSON scene."""

    vertices: Any
    triangles: Any
    color: Any
    placement: Any


def generate_scene(path, shape, elements, levels=3, *, first_id=100000, offset=(0, 0, 0), site="Internal"):
    """Write a `revit`, `ifc` or `dwg` scene, with 2.4 items per element for `revit` and 2 for the others.

    Element n is the Wall, Door, Duct, Pipe or Beam (by n % 5) named "Door n", with the source id `first_id` + n
    (in a DWG the handle 4096 + n). It stands on level n // ceil(elements / levels), and levels are 4 m apart.
    It has Mark "M-n", Length 1 + n % 4 m, Volume a quarter of that, and Comments "To be reviewed" where
    n % 100 == 1. Doors have a Fire Rating. Its geometry is a box of that length, 0.125 m by 2 m, moved by `offset`
    (metres). No two boxes of a scene touch, so in two scenes 50 mm apart element n clashes with element n only.

    In a `revit` scene the root's Location tab names `site`, doors of one length share a definition, ducts and pipes
    have the systems "Supply Air" and "Sprinkler", and the IfcGUID is f"1{source_id:021}" unless n % 7 == 0.
    """
    numbers = struct.pack("<3i3d", elements, levels, first_id, *offset)
    path.write_bytes(b"stand-in generated\n" + _pack_text(shape) + numbers + _pack_text(site))
    return path


def federate_scenes(path, *scene_paths):
    """Write an NWD that contains the scenes at `scene_paths`: one Model, with a partition node for each."""
    contents = [(scene.name, scene.read_bytes()) for scene in scene_paths]
    entries = [_pack_text(name) + struct.pack("<i", len(content)) + content for name, content in contents]
    path.write_bytes(b"stand-in federated\n" + _pack_list(entries))
    return path


@cache
def get_scene_directory():
    import nwd_host.ifc

    reader_directory = Path(nwd_host.ifc.__file__).parent
    sources = [*sorted(Path(__file__).parent.glob("*.py")), *sorted(reader_directory.glob("*.py"))]
    directory = CACHE / f"scenes-{hash_sources(*sources)}"
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory


def get_scene_path(ifc_path):
    """Return the path at which the stand-in looks for the scene of the IFC file's current content."""
    return get_scene_directory() / hashlib.sha256(ifc_path.read_bytes()).hexdigest()


def export_scene(ifc_path):
    """Export `ifc_path` as Navisworks imports IFC: upper-case classes, no GUIDs, geometry below each element."""
    from nwd_host.ifc.model import IfcModel

    scene = get_scene_path(ifc_path)
    if not scene.exists():
        model = IfcModel(ifc_path)
        header = _pack_text(_UNITS.get(model.info.units, "Meters")) + _pack_text(model.info.application or "")
        with replace_atomically(scene) as temporary_path:
            temporary_path.write_bytes(b"stand-in exported\n" + header + _pack_list(list(_pack_nodes(model))))


def _pack_nodes(model):
    from nwd_host.ifc.properties import PropertySelector

    read_properties, meshes, tree = (
        model.properties.build_reader(PropertySelector(None)),
        triangulate_products(model.file),
        model.tree,
    )
    ordinal_at_depth, count, guid_counts = {0: 0}, 0, defaultdict(int)
    for entity, depth in zip(tree.entities[1:], tree.depths[1:], strict=True):
        values = read_properties(entity)
        ordinal_at_depth[depth] = count = count + 1
        guid_counts[entity.GlobalId] += 1
        identity = f"{entity.GlobalId}.{guid_counts[entity.GlobalId]}"
        mesh = meshes.get(entity.id())
        kind = _LAYER if entity.is_a("IfcBuildingStorey") else _COMPOSITE if mesh else _GROUP
        names = (entity.Name or "", "LcIFCGroup", entity.is_a().upper())
        yield _pack_node(ordinal_at_depth[depth - 1], names, kind, identity, _pack_tabs(values))
        if mesh:
            material = values.get(("IFC", "Material"))
            names = (material if isinstance(material, str) else "", "LcOaExGeometry", "Mesh")
            yield _pack_node(count, names, _GEOMETRY, f"{identity}/body", []) + _pack_mesh(mesh)
            count += 1


def _pack_node(parent, names, kind, identity, tabs):
    return (
        struct.pack("<i", parent)
        + b"".join(map(_pack_text, names))
        + struct.pack("<i", kind)
        + _pack_text(identity)
        + _pack_list(tabs)
    )


def _pack_tabs(values):
    tabs = defaultdict(list)
    for (category, name), value in values.items():
        if category != "Item" and not (category == "IFC" and name in _IFC_HOST_ONLY_PROPERTIES):
            kind, text = to_variant(value)
            display_name = name.upper() if category == "IFC" else name
            tabs[category].append(
                b"".join(map(_pack_text, (f"IFC{kind.removeprefix('Display')}", display_name, kind, text)))
            )
    return [
        _pack_text("LcIFCProperty") + _pack_text(category) + _pack_list(properties)
        for category, properties in tabs.items()
    ]


def to_variant(value):
    if isinstance(value, str):
        return "DisplayString", value
    kind, data = value
    if kind in ("list", "range"):
        return "DisplayString", "; ".join(to_variant(member)[1] for member in data if member != "")
    if kind == "deg":
        return "DoubleAngle", repr(math.radians(data))
    if kind == "number" and isinstance(data, int) and abs(data) < 2**31:
        return "Int32", str(data)
    return {"boolean": "Boolean", "date": "DisplayString", **_MEASURES}.get(kind, "Double"), str(data)


def triangulate_products(file):
    """Return a `Mesh` in world coordinates and metres for each product of `file`, by its entity id."""
    import ifcopenshell.geom
    import numpy as np

    iterator = ifcopenshell.geom.iterator(
        ifcopenshell.geom.settings(), file, os.cpu_count(), exclude=["IfcOpeningElement"]
    )
    meshes = {}
    has_shape = iterator.initialize()
    while has_shape:
        shape = iterator.get()
        placement = np.array(shape.transformation.matrix).reshape(4, 4)[:, :3]
        vertices = np.array(shape.geometry.verts).reshape(-1, 3) @ placement[:3] + placement[3]
        color = [0.7, 0.7, 0.7, 0]
        for style in shape.geometry.materials[:1]:
            color = [style.diffuse.r(), style.diffuse.g(), style.diffuse.b(), np.nan_to_num(style.transparency)]
        if len(shape.geometry.faces):
            meshes[shape.id] = Mesh(vertices, np.array(shape.geometry.faces), np.array(color), placement)
        has_shape = iterator.next()
    return meshes


def _pack_mesh(mesh):
    arrays = zip(mesh, ("<f8", "<i4", "<f8", "<f8"), strict=True)
    return b"".join(struct.pack("<i", array.size) + array.astype(dtype).tobytes() for array, dtype in arrays)


def _pack_text(text):
    encoded = text.encode(errors="replace")
    return struct.pack("<i", len(encoded)) + encoded


def _pack_list(members):
    return struct.pack("<i", len(members)) + b"".join(members)
