"""An IFC file with one wall whose body, placement and openings a test replaces."""

import ifcopenshell
import ifcopenshell.guid
import numpy as np

from nwd_gateway.cli.demo.ifc_writer import Solid
from nwd_host.ifc.geometry.meshes import get_meshes
from nwd_host.ifc.geometry.reference_kernel import ReferenceKernel
from nwd_host.ifc.geometry.worker_messages import StepText
from nwd_host.ifc.model import IfcModel
from tests.support.clash_models import GRAY, write_bars


class ShapeBuilder:
    """The wall starts 4 m long, 0.2 m thick and 3 m high, with the middle of its base at the origin."""

    def __init__(self, directory):
        self.path = write_bars(directory / "wall.ifc", {"Wall": ("IfcWall", Solid((0, 0, 0), "z", 3, 4, 0.2, GRAY))})
        self.file = file = ifcopenshell.open(self.path)
        (units,) = file.by_type("IfcUnitAssignment")
        units.Units += (file.createIfcSIUnit(None, "PLANEANGLEUNIT", None, "RADIAN"),)
        (self.product,) = file.by_type("IfcWall")
        self.product.ObjectPlacement = file.createIfcLocalPlacement(None, self.create_axes())
        self.body = self.product.Representation.Representations[0]
        self.body.Items = [self.create_box(4, 0.2)]

    def create_point(self, *coordinates):
        return self.file.createIfcCartesianPoint([float(coordinate) for coordinate in coordinates])

    def create_direction(self, *ratios):
        return self.file.createIfcDirection([float(ratio) for ratio in ratios])

    def create_polyline(self, *points):
        return self.file.createIfcPolyline([self.create_point(*point) for point in points])

    def create_axes(self, origin=(0, 0, 0), axis=(0, 0, 1), x_axis=None):
        directions = self.create_direction(*axis), x_axis and self.create_direction(*x_axis)
        return self.file.createIfcAxis2Placement3D(self.create_point(*origin), *directions)

    def create_prism(self, profile, height=3, origin=(0, 0, 0)):
        up = self.create_direction(0, 0, 1)
        return self.file.createIfcExtrudedAreaSolid(profile, self.create_axes(origin), up, float(height))

    def create_box(self, length, width, height=3, origin=(0, 0, 0)):
        profile = self.file.createIfcRectangleProfileDef("AREA", None, None, float(length), float(width))
        return self.create_prism(profile, height, origin)

    def create_tetrahedron(self, origin=(0, 0, 0), face_count=4):
        points = self.file.createIfcCartesianPointList3D((np.vstack([(0, 0, 0), np.eye(3)]) + origin).tolist())
        faces = [(2, 3, 4), (1, 2, 4), (1, 4, 3), (1, 3, 2)][:face_count]
        return self.file.createIfcTriangulatedFaceSet(points, None, None, faces)

    def create_representation(self, items, identifier="Body"):
        return self.file.createIfcShapeRepresentation(self.body.ContextOfItems, identifier, "SolidModel", items)

    def create_mapped_item(self, items, operator, origin=(0, 0, 0)):
        source = self.file.createIfcRepresentationMap(self.create_axes(origin), self.create_representation(items))
        return self.file.createIfcMappedItem(source, operator)

    def add_opening(self, item, identifier="Body", ifc_class="IfcOpeningElement"):
        shape = self.file.createIfcProductDefinitionShape(None, None, [self.create_representation([item], identifier)])
        opening = self.file.create_entity(
            ifc_class, ifcopenshell.guid.new(), ObjectPlacement=self.product.ObjectPlacement, Representation=shape
        )
        self.file.createIfcRelVoidsElement(ifcopenshell.guid.new(), None, None, None, self.product, opening)

    def clip_body(self, origin, normal, agreement_flag=False, x_range=None):
        plane = self.file.createIfcPlane(self.create_axes(origin, normal))
        if x_range:
            start, end = x_range
            outline = self.create_polyline((start, -0.1), (end, -0.1), (end, 0.1), (start, 0.1), (start, -0.1))
            cutter = self.file.createIfcPolygonalBoundedHalfSpace(plane, agreement_flag, self.create_axes(), outline)
        else:
            cutter = self.file.createIfcHalfSpaceSolid(plane, agreement_flag)
        self.body.Items = [self.file.createIfcBooleanClippingResult("DIFFERENCE", self.body.Items[0], cutter)]

    def load_model(self):
        self.file.write(self.path)
        return IfcModel(self.path)

    def compute_mesh(self):
        """Return the wall's mesh as the host makes it, the reason why it has none, or None if it has no body."""
        model = self.load_model()
        meshes, missing = get_meshes(model, [position := model.tree.by_entity_id[self.product.id()]])
        return (meshes | missing).get(position)

    def compute_reference_mesh(self):
        source = StepText(self.file.to_string().encode(), self.file.get_max_id(), 1.0)
        return ReferenceKernel(source).mesh_product(self.product.id())


def compute_volume(mesh):
    """Return the volume in world coordinates, which is negative if the shape is wound inward."""
    a, b, c = (mesh.shape.vertices - mesh.shape.vertices[0])[mesh.shape.faces.T]
    return (a * np.cross(b, c)).sum() / 6 * abs(np.linalg.det(mesh.matrix))
