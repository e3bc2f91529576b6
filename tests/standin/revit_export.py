"""An IFC file as a JSON scene with the structure of a Revit export, so that one test runs on both kinds of tree.

Names, GlobalIds, property sets and triangles are the IFC file's, and an element's category is its IFC class.
"""

import json
import zlib
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from nwd_host.common.atomic_file import replace_atomically
from nwd_host.ifc.model import IfcModel
from nwd_host.ifc.properties import PropertySelector
from tests.standin import scenes

SCENE_SUFFIX = ".revit"

_FAMILY_CLASSES = ("IfcDoor", "IfcWindow", "IfcColumn", "IfcBeam")
_IFC_GUID = "lcldrevit_parameter_-1019000"
_FIRST_LEVEL_ID, _FIRST_DEFINITION_ID = 300, 90_000_000


class _Level(NamedTuple):
    id: int
    tab: dict


def export_revit_scene(ifc_path):
    """Write the scene that the stand-in opens for `ifc_path` while its scene suffix is `SCENE_SUFFIX`."""
    scene_path = scenes.get_scene_path(ifc_path).with_suffix(SCENE_SUFFIX)
    if scene_path.exists():
        return
    root = _build_node(ifc_path.name, "LcOaPartition", "File", "group", children=_build_layers(IfcModel(ifc_path)))
    filler = [[f"lcldrevit_parameter_T{index}", f"Parameter {index}", "Double", index / 8] for index in range(100)]
    scene = {
        "format": "standin-scene",
        "version": 1,
        "units": "Feet",
        "source_file": ifc_path.name,
        "shared_tabs": {"type": _build_tab("LcRevitData_Type", "Revit Type", filler)},
        "root": root,
    }
    with replace_atomically(scene_path) as temporary_path:
        temporary_path.write_text(json.dumps(scene), encoding="utf-8")


def _build_layers(model):
    read, meshes = model.properties.build_reader(PropertySelector(None)), scenes.triangulate_products(model.file)
    levels = {}
    for level_id, storey in enumerate(model.file.by_type("IfcBuildingStorey"), _FIRST_LEVEL_ID):
        elevation = [
            "lcldrevit_parameter_-1007102",
            "Elevation",
            *scenes.to_variant(read(storey)["IFC", "WorldElevation"]),
        ]
        identity = _build_identity("Levels", level_id, storey.GlobalId)
        name = ["LcRevitPropertyElementName", "Name", "DisplayString", storey.Name]
        tab = _build_tab("LcRevitData_Parameter", "Level", [name, *identity, elevation])
        levels[storey.Name] = _Level(level_id, tab)
    elements_by_level, definition_ids = defaultdict(lambda: defaultdict(list)), {}
    for entity in model.tree.entities[1:]:
        if entity.id() in meshes:
            values = read(entity)
            level_name = values.get(("IFC", "Storey"))
            category = "Rooms" if entity.is_a("IfcSpace") else entity.is_a()
            tabs = _build_element_tabs(entity, category, values, level_name, levels.get(level_name))
            child = _build_geometry(entity, values, meshes[entity.id()], definition_ids)
            names = entity.Name or "", "LcRevitComposite", f"{category}: Family: Type"
            elements_by_level[level_name][category].append(
                _build_node(*names, "composite", tabs=tabs, children=[child])
            )
    return [_build_layer(name, categories) for name, categories in elements_by_level.items()]


def _build_layer(level_name, elements_by_category):
    collections = []
    for category, nodes in elements_by_category.items():
        for name, class_name in (("Type", "Type"), ("Family", "Family"), (category, "Category")):
            nodes = [_build_node(name, "LcRevitCollection", class_name, "collection", children=nodes)]
        collections += nodes
    class_name = "Levels: Level: Level 1" if level_name else "Layer"
    return _build_node(level_name or "<No level>", "LcRevitLayer", class_name, "layer", children=collections)


def _build_element_tabs(entity, category, values, level_name, level):
    element_id = (
        int(tag)
        if (tag := getattr(entity, "Tag", None) or "").isdigit()
        else zlib.crc32(entity.GlobalId.encode()) % 10**8
    )
    element_properties, tabs = _build_identity(category, element_id, entity.GlobalId), []
    if level:
        reference = f'Level "{level_name}", #{level.id}'
        element_properties.append(["lcldrevit_parameter_-1001352", "Level", "NamedConstant", reference])
        tabs.append(level.tab)
    property_sets = defaultdict(list)
    for (set_name, name), value in values.items():
        if set_name not in ("Item", "IFC"):
            property_sets[set_name].append([f"lcldrevit_parameter_{name}", name, *scenes.to_variant(value)])
    tabs += [_build_tab("LcRevitData_Custom", name, properties) for name, properties in property_sets.items()]
    return [_build_tab("LcRevitData_Element", "Element", element_properties), *tabs, "type", _build_id_tab(element_id)]


def _build_geometry(entity, values, mesh, definition_ids):
    """Return a solid, or for a family an instance of the definition that all elements of that size share."""
    material = values.get(("IFC", "Material"))
    arrays = {name: np.ravel(array).tolist() for name, array in mesh._asdict().items()}
    solid = _build_node(material if isinstance(material, str) else "", "LcRevitSolid", "Solid", "geometry", **arrays)
    if entity.is_a() not in _FAMILY_CLASSES:
        return solid
    size = " x ".join(f"{length * 1000:.0f}" for length in np.ptp(mesh.vertices, axis=0))
    definition_id = definition_ids.setdefault((entity.is_a(), size), _FIRST_DEFINITION_ID + len(definition_ids))
    class_name = f"{entity.is_a().removeprefix('Ifc')}s"
    shared = {"definition": definition_id, "tabs": [_build_id_tab(definition_id)], "children": [solid]}
    definition = _build_node(size, "LcRevitComposite", class_name, "composite", **shared)
    return _build_node(size, "LcRevitInstance", class_name, "insert", children=[definition])


def _build_identity(category, element_id, global_id):
    return [
        ["LcRevitPropertyElementCategory", "Category", "DisplayString", category],
        ["LcRevitPropertyElementId", "Id", "Int32", element_id],
        [_IFC_GUID, "IfcGUID", "DisplayString", global_id],
    ]


def _build_id_tab(element_id):
    return _build_tab(
        "LcRevitId", "Element ID", [["LcOaNat64AttributeValue", "Value", "DisplayString", str(element_id)]]
    )


def _build_tab(name, display_name, properties):
    return {"name": name, "display_name": display_name, "properties": properties}


def _build_node(name, class_name, class_display_name, kind, **fields):
    return {"name": name, "class_name": class_name, "class_display_name": class_display_name, "kind": kind, **fields}
