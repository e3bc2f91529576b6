"""Builders of stand-in scenes in the JSON format, for trees that the generated scenes do not have."""

import json


def build_tab(name, display_name, *properties):
    return {"name": name, "display_name": display_name, "properties": list(properties)}


def build_node(name, class_name, class_display_name, kind, *children, tabs=(), z=0):
    node = {"name": name, "class_name": class_name, "class_display_name": class_display_name, "kind": kind}
    return (
        node
        | {"tabs": list(tabs)}
        | ({"box": [0, 0, z, 1, 1, z + 1]} if kind == "geometry" else {"children": children})
    )


def build_solid(z=0, tabs=()):
    return build_node("", "LcRevitSolid", "Solid", "geometry", tabs=tabs, z=z)


def build_id_tab(element_id):
    return build_tab("LcRevitId", "Element ID", ("LcOaNat64AttributeValue", "Value", "DisplayString", str(element_id)))


def build_revit_element(element_id, category, *properties, children=(), tabs=(), z=0, tab_name="LcRevitData_Element"):
    element_tab = build_tab(
        tab_name, "Element", ("LcRevitPropertyElementCategory", "Category", "DisplayString", category), *properties
    )
    names = (f"Element {element_id}", "LcRevitComposite", f"{category}: Family: Type", "composite")
    return build_node(*names, build_solid(z), *children, tabs=[element_tab, build_id_tab(element_id), *tabs])


def build_revit_layer(name, *elements):
    return build_node(
        name,
        "LcRevitLayer",
        "Layer",
        "layer",
        build_node("All", "LcRevitCollection", "Category", "collection", *elements),
    )


def build_ifc_object(entity_number, ifc_class, *children, kind="composite"):
    tab = build_tab("LcIFCProperty", "IFC", ("IFCString", "GLOBALID", "DisplayString", f"{entity_number:022}"))
    return build_node(f"Object {entity_number}", "LcIFCGroup", ifc_class, kind, *children, tabs=[tab])


def build_mesh(z=0):
    return build_node("", "LcOaExGeometry", "Mesh", "geometry", z=z)


def build_file(name, *children):
    return build_node(name, "LcOaPartition", "File", "group", *children)


def write_scene(directory, root):
    """Write the file whose root node is `root` into `directory`, and return its path as text."""
    scene = {"format": "standin-scene", "version": 1, "units": "Feet", "source_file": root["name"], "shared_tabs": {}}
    path = directory / root["name"]
    path.write_text(json.dumps(scene | {"root": root}), encoding="utf-8")
    return str(path)
