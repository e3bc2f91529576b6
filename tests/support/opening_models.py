"""Models with planted penetrations, and the cutting of scheduled openings into IFC files."""

import ifcopenshell
import ifcopenshell.util.placement
import ifcopenshell.util.unit
import numpy as np

from nwd_gateway.cli.demo.ifc_writer import IfcWriter, Solid
from tests.support.clash_models import GRAY

IDENTITY = np.eye(4)
TEST_NAME = "Openings"


def write_fabric(path, motion=IDENTITY):
    """Write a 300 mm wall in the plane y = 0 and a 250 mm slab below z = 4, both moved by the 4 by 4 `motion`."""
    writer = IfcWriter(path.stem, millimeters=True, guid_seed="first")
    ground, first = writer.add_storey("Ground", 0), writer.add_storey("First", 4)
    wall = writer.add_product("IfcWall", "Wall", ground, Solid((10, 0, 0), "z", 3.75, 20, 0.3, GRAY))
    writer.add_properties(wall, "Pset_WallCommon", {"FireRating": "REI 90", "LoadBearing": True})
    slab = writer.add_product("IfcSlab", "Slab", first, Solid((10, 0, 3.75), "z", 0.25, 20, 10, GRAY))
    writer.add_grid(ground, {"A": 0, "B": 6, "C": 12}, {"1": 0, "2": 6})
    for product in (wall, slab):
        _move_product(product, motion, 1000)
    return writer.write(path)


def write_services(path, services, motion=IDENTITY, seed="first"):
    """Write `services`, which maps names to (IFC class, Solid), moved by `motion`. `seed` sets the GUIDs."""
    writer = IfcWriter(path.stem, millimeters=False, guid_seed=seed)
    ground = writer.add_storey("Ground", 0)
    for name, (ifc_class, solid) in services.items():
        _move_product(writer.add_product(ifc_class, name, ground, solid), motion, 1)
    return writer.write(path)


def make_wall_pipe(x, z=2.0, diameter=0.1):
    return "IfcPipeSegment", Solid((x, -1, z), "y", 2, diameter, None, GRAY)


def make_wall_duct(x, z=3.0):
    return "IfcDuctSegment", Solid((x, -1, z), "y", 2, 0.6, 0.3, GRAY)


def make_riser(x, y):
    return "IfcDuctSegment", Solid((x, y, 3), "z", 2, 0.5, 0.2, GRAY)


def _move_product(product, motion, units_per_meter):
    matrix = ifcopenshell.util.placement.get_local_placement(product.ObjectPlacement)
    scaled = motion.copy()
    scaled[:3, 3] *= units_per_meter
    product.ObjectPlacement = _create_placement(product.file, scaled @ matrix)


def _create_placement(file, matrix):
    axes = (file.createIfcDirection(matrix[:3, column].tolist()) for column in (2, 0))
    position = file.createIfcAxis2Placement3D(file.createIfcCartesianPoint(matrix[:3, 3].tolist()), *axes)
    return file.createIfcLocalPlacement(None, position)


def cut_openings(source_path, rows, output_path, growth=0.0):
    """Write `source_path` to `output_path` with a void for each of the nwd_list_openings `rows` whose host it has.

    Each void is `growth` meters wider and higher than listed, and protrudes 1 mm from each face.
    """
    file = ifcopenshell.open(source_path)
    scale = 1 / ifcopenshell.util.unit.calculate_unit_scale(file)
    hosts = {element.GlobalId: element for element in file.by_type("IfcElement")}
    for row in rows:
        if not (host := hosts.get(row["host_guid"])):
            continue
        width, height, depth = (row["width"] + growth, row["height"] + growth, row["depth"] + 0.002)
        if row["shape"] == "round":
            profile = file.createIfcCircleProfileDef("AREA", Radius=width / 2 * scale)
        else:
            profile = file.createIfcRectangleProfileDef("AREA", XDim=width * scale, YDim=height * scale)
        x_axis, normal = np.array(row["width_axis"]), np.array(row["normal"])
        matrix = np.eye(4)
        matrix[:3, 0], matrix[:3, 2] = x_axis, normal
        matrix[:3, 3] = (np.array([row["x"], row["y"], row["z"]]) - depth / 2 * normal) * scale
        origin = file.createIfcAxis2Placement3D(file.createIfcCartesianPoint((0.0, 0.0, 0.0)))
        solid = file.createIfcExtrudedAreaSolid(
            profile, origin, file.createIfcDirection((0.0, 0.0, 1.0)), depth * scale
        )
        body = next(item for item in host.Representation.Representations if item.RepresentationIdentifier == "Body")
        shape = file.createIfcShapeRepresentation(body.ContextOfItems, "Body", "SweptSolid", [solid])
        void = file.createIfcOpeningElement(
            ifcopenshell.guid.new(),
            ObjectPlacement=_create_placement(file, matrix),
            Representation=file.createIfcProductDefinitionShape(Representations=[shape]),
        )
        file.createIfcRelVoidsElement(ifcopenshell.guid.new(), RelatingBuildingElement=host, RelatedOpeningElement=void)
    file.write(output_path)
    return output_path
