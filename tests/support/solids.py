"""Generated triangle meshes, as arrays of corners (n, 3, 3), and IFC files that hold them."""

import ifcopenshell.api.context
import ifcopenshell.api.project
import ifcopenshell.api.root
import ifcopenshell.api.unit
import numpy as np
import trimesh
from manifold3d import Manifold, OpType

from nwd_host.geometry.body import Body
from nwd_host.geometry.clashes import find_clashes

TOLERANCE_M = 0.01


def find_hit(a, b, kind="hard", tolerance=TOLERANCE_M):
    """Return the clash between the corners `a` and `b`, or None. The pair must be decidable."""
    bodies = [Body.from_triangles(a), Body.from_triangles(b)]
    hits = list(find_clashes(bodies, np.array([0]), np.array([1]), kind, tolerance))
    assert all(hit.decided for hit in hits)
    return hits[0] if hits else None


def create_box(low, high):
    return np.array(trimesh.creation.box(bounds=[low, high]).triangles)


def create_layers(low, high, axis, layer_count):
    """Return the box as `layer_count` closed boxes that touch along `axis`."""
    layers = []
    for index in range(layer_count):
        bounds = np.array([low, high], float)
        bounds[:, axis] = np.linspace(low[axis], high[axis], layer_count + 1)[index : index + 2]
        layers.append(create_box(*bounds))
    return np.concatenate(layers)


def create_cylinder(radius, start, end, sections=32):
    return np.array(
        trimesh.creation.cylinder(radius, segment=np.array([start, end], float), sections=sections).triangles
    )


def get_corners(manifold):
    mesh = manifold.to_mesh64()
    return mesh.vert_properties[mesh.tri_verts]


def create_union(boxes):
    """Return one surface around `boxes`, each a pair of corners."""
    cubes = [Manifold.cube(np.subtract(high, low)).translate(low) for low, high in boxes]
    return get_corners(Manifold.batch_boolean(cubes, OpType.Add))


def drop_faces(corners, axis, value):
    """Return `corners` without the triangles in the plane where coordinate `axis` is `value`."""
    return corners[~np.isclose(corners[..., axis], value).all(axis=1)]


def write_meshes(path, meshes, classes=None):
    """Write an IFC file with an element for each name in `meshes`, placed at its first corner.

    `classes` maps names to IFC classes; the default is a proxy.
    """
    file = ifcopenshell.api.project.create_file("IFC4")
    project = ifcopenshell.api.root.create_entity(file, "IfcProject", name=path.stem)
    ifcopenshell.api.unit.assign_unit(file, [ifcopenshell.api.unit.add_si_unit(file, "LENGTHUNIT")])
    context = ifcopenshell.api.context.add_context(file, "Model")
    storey = ifcopenshell.api.root.create_entity(file, "IfcBuildingStorey", name="Ground")
    file.createIfcRelAggregates(ifcopenshell.guid.new(), RelatingObject=project, RelatedObjects=[storey])
    elements = []
    for name, corners in meshes.items():
        ifc_class = (classes or {}).get(name, "IfcBuildingElementProxy")
        element = ifcopenshell.api.root.create_entity(file, ifc_class, name=name)
        origin = file.createIfcCartesianPoint(corners[0, 0].tolist())
        element.ObjectPlacement = file.createIfcLocalPlacement(None, file.createIfcAxis2Placement3D(origin))
        vertices, indices = np.unique((corners - corners[0, 0]).reshape(-1, 3), axis=0, return_inverse=True)
        points = file.createIfcCartesianPointList3D(vertices.tolist())
        surface = file.createIfcTriangulatedFaceSet(points, CoordIndex=(indices.reshape(-1, 3) + 1).tolist())
        shape = file.createIfcShapeRepresentation(context, "Body", "Tessellation", [surface])
        element.Representation = file.createIfcProductDefinitionShape(Representations=[shape])
        elements.append(element)
    file.createIfcRelContainedInSpatialStructure(
        ifcopenshell.guid.new(), RelatedElements=elements, RelatingStructure=storey
    )
    file.write(path)
    return path
