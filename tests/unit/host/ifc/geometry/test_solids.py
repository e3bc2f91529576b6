"""Meshes of cut, rounded, mapped and placed solids, against their analytic sizes and against OpenCASCADE."""

import math
from itertools import product

import ifcopenshell.api.unit
import ifcopenshell.guid
import numpy as np
import pytest

from nwd_host.ifc.geometry import meshes as meshes_module
from nwd_host.ifc.geometry.evaluator import NO_SURFACES_REASON
from nwd_host.ifc.geometry.meshes import get_meshes
from nwd_host.ifc.geometry.reference_kernel import ReferenceKernel
from nwd_host.ifc.geometry.worker_messages import StepText
from nwd_host.ifc.geometry.worker_process import mesh_worker
from nwd_host.ifc.model import IfcModel
from tests.support.harness import require_shared_file
from tests.unit.host.ifc.geometry.shape_builder import ShapeBuilder, compute_volume


@pytest.fixture(scope="module", autouse=True)
def stop_worker_afterwards():
    yield
    mesh_worker.stop()


@pytest.fixture
def wall(tmp_path):
    return ShapeBuilder(tmp_path)


@pytest.mark.parametrize(
    ("cut", "area", "top"),
    [
        ({"origin": (0, 0, 2), "normal": (-0.25, 0, 1)}, 8, 2.5),
        ({"origin": (0, 0, 2), "normal": (-0.25, 0, 1), "agreement_flag": True}, 4, 3),
        ({"origin": (0, 9000, 2), "normal": (-0.25, 0, 1)}, 8, 2.5),
        ({"origin": (0, 0, 1), "normal": (0, 0, 1), "x_range": (-3, 1)}, 6, 3),
        ({"origin": (0, 0, 5), "normal": (0, 0, 1)}, 12, 3),
    ],
)
def test_a_half_space_removes_the_side_that_its_flag_selects(wall, cut, area, top):
    wall.clip_body(**cut)
    mesh = wall.compute_mesh()
    assert (compute_volume(mesh), mesh.box[5]) == pytest.approx((area * 0.2, top), abs=1e-3)


def test_a_gap_of_no_width_between_two_cutters_leaves_no_fin(wall):
    wall.file.by_type("IfcGeometricRepresentationContext")[0].Precision = 1e-12
    wall.clip_body((0, 0, 2), (-0.25, 0, 1), x_range=(-3, -1.5e-6))
    wall.clip_body((0, 0, 2), (0.25, 0, 1), x_range=(1.5e-6, 3))
    assert wall.compute_mesh().box[5] == pytest.approx(2, abs=1e-4)


@pytest.mark.parametrize("radius", [0.05, 0.9, 9.0])
def test_rounded_corners_stay_round_to_a_millimeter(wall, radius):
    profile = wall.file.createIfcRoundedRectangleProfileDef("AREA", None, None, 20.0, 20.0, radius)
    wall.body.Items = [wall.create_prism(profile)]
    corners = 400 - compute_volume(wall.compute_mesh()) / 3
    assert corners == pytest.approx((4 - math.pi) * radius**2, abs=2 * math.pi * radius * 0.001)


def create_trimmed_outline(file, by_points, forwards, same_sense):
    start, end = (file.createIfcCartesianPoint(point) for point in ((0.0, 0.5), (0.5, 0.0)))
    center = file.createIfcCartesianPoint((0.0, 0.0))
    angles = (file.createIfcParameterValue(value) for value in (math.pi / 2, 0.0))
    first, last = ([value] for value in ((start, end) if by_points else angles))
    circle = file.createIfcCircle(file.createIfcAxis2Placement2D(center), 0.5)
    trims = (first, last) if forwards else (last, first)
    arc = file.createIfcTrimmedCurve(circle, *trims, forwards, "CARTESIAN" if by_points else "PARAMETER")
    line = file.createIfcPolyline([end, center, start] if forwards == same_sense else [start, center, end])
    segments = [
        file.createIfcCompositeCurveSegment("CONTINUOUS", *value) for value in ((same_sense, arc), (True, line))
    ]
    return file.createIfcCompositeCurve(segments, False)


def create_indexed_outline(file, forwards):
    points = file.createIfcCartesianPointList2D([(0.0, 0.5), (-0.5, 0.0), (0.5, 0.0), (0.0, 0.0)])
    arc, line = ((1, 2, 3), (3, 4, 1)) if forwards else ((3, 2, 1), (1, 4, 3))
    return file.createIfcIndexedPolyCurve(points, [file.createIfcArcIndex(arc), file.createIfcLineIndex(line)])


@pytest.mark.parametrize("variant", [*product((True, False), repeat=3), (True,), (False,)])
def test_an_arc_runs_in_the_correct_direction_in_every_notation(wall, variant):
    file, area = wall.file, 0.75 * math.pi * 0.5**2
    outline = (create_trimmed_outline if len(variant) > 1 else create_indexed_outline)(file, *variant)
    wall.body.Items = [wall.create_prism(file.createIfcArbitraryClosedProfileDef("AREA", None, outline))]
    assert compute_volume(wall.compute_mesh()) / 3 == pytest.approx(area, abs=0.0025)
    corners = [file.createIfcCartesianPoint(point) for point in ((-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0))]
    square = file.createIfcPolyline([*corners, corners[0]])
    wall.body.Items = [wall.create_prism(file.createIfcArbitraryProfileDefWithVoids("AREA", None, square, [outline]))]
    assert compute_volume(wall.compute_mesh()) / 3 == pytest.approx(4 - area, abs=0.0025)


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        ("RectangleHollow", (0.2, 0.3, 0.02, 0.03, 0.05)),
        ("CircleHollow", (0.3, 0.1)),
        ("IShape", (0.2, 0.4, 0.02, 0.03, 0.05)),
        ("LShape", (0.2, 0.2, 0.03, 0.05, 0.02)),
        ("UShape", (0.3, 0.2, 0.02, 0.03, 0.05, 0.02)),
        ("TShape", (0.3, 0.3, 0.03, 0.03, 0.05, 0.02, 0.01)),
        ("CShape", (0.3, 0.2, 0.02, 0.08, 0.03)),
        ("ZShape", (0.3, 0.2, 0.02, 0.03, 0.05, 0.02)),
        ("IShape", (0.2, 0.4, 0.02, 0.03, 0.02, 0.005, 0.14)),
        ("UShape", (0.3, 0.1, 0.01, 0.016, 0.016, 0.008, 0.08)),
        ("AsymmetricIShape", (0.3, 0.4, 0.02, 0.03, 0.02, 0.15, 0.02, 0.02)),
        ("Trapezium", (0.4, 0.2, 0.3, 0.3)),
        ("Ellipse", (2.0, 0.5)),
    ],
)
def test_steel_sections_keep_their_fillets(wall, kind, sizes):
    wall.body.Items = [wall.create_prism(wall.file.create_entity(f"Ifc{kind}ProfileDef", "AREA", None, None, *sizes))]
    mesh, reference = wall.compute_mesh(), wall.compute_reference_mesh()
    assert compute_volume(mesh) == pytest.approx(compute_volume(reference), rel=0.01)
    assert compute_centroid(mesh) == pytest.approx(compute_centroid(reference), abs=1e-3)
    assert mesh.box == pytest.approx(reference.box, abs=1e-3)


def compute_centroid(mesh):
    corners = mesh.compute_world_vertices()[mesh.shape.faces]
    return np.average(corners.sum(axis=1) / 4, axis=0, weights=np.linalg.det(corners))


def measure_chord_error(mesh, radius):
    """Return how far the edges of a mesh of a cylinder about the Z axis lie inside that cylinder."""
    corners = mesh.compute_world_vertices()[mesh.shape.faces]
    sides = corners[np.ptp(corners[:, :, 2], axis=1) > 1e-6]
    return radius - np.linalg.norm((sides + sides[:, (1, 2, 0)])[:, :, :2] / 2, axis=2).min()


@pytest.mark.parametrize("kind", ["profile", "swept disk", "revolution", "primitive"])
@pytest.mark.parametrize(("radius", "scale"), [(0.01, 100.0), (0.1, 1.0), (6.0, 1.0)])
def test_chords_lie_within_a_millimeter_at_any_radius_and_scale(wall, kind, radius, scale):
    file = wall.file
    if kind == "profile":
        solid = wall.create_prism(file.createIfcCircleProfileDef("AREA", None, None, radius))
    elif kind == "swept disk":
        solid = file.createIfcSweptDiskSolid(wall.create_polyline((0, 0, 0), (0, 0, 3)), radius)
    elif kind == "primitive":
        solid = file.createIfcCsgSolid(file.createIfcRightCircularCylinder(wall.create_axes(), 3.0, radius))
    else:
        outline = wall.create_polyline((0, 0), (radius, 0), (radius, 3), (0, 3), (0, 0))
        profile = file.createIfcArbitraryClosedProfileDef("AREA", None, outline)
        axis = file.createIfcAxis1Placement(wall.create_point(0, 0, 0), wall.create_direction(0, 1, 0))
        solid = file.createIfcRevolvedAreaSolid(profile, wall.create_axes(axis=(0, -1, 0)), axis, math.tau)
    operator = file.createIfcCartesianTransformationOperator3D(None, None, wall.create_point(0, 0, 0), scale)
    wall.body.Items = [wall.create_mapped_item([solid], operator)]
    mesh = wall.compute_mesh()
    assert 0 < measure_chord_error(mesh, radius * scale) <= 0.001
    assert compute_volume(mesh) == pytest.approx(math.pi * radius**2 * 3 * scale**3, rel=0.012)


@pytest.mark.parametrize(
    ("x_axis", "y_axis", "scales", "expected"),
    [
        (None, None, (0.5,), (1, 0, 0, 2, 0.5, 3)),
        (None, None, (0.5, 2.0), (1, 0, 0, 2, 2, 3)),
        ((0, 1), None, (None,), (0, 0, 0, 1, 2, 3)),
        ((-1, 0), (0, 1), (None,), (-1, 0, 0, 1, 1, 3)),
    ],
)
def test_a_derived_profile_is_scaled_rotated_and_mirrored(wall, x_axis, y_axis, scales, expected):
    outline = wall.create_polyline((0, 0), (2, 0), (0, 1), (0, 0))
    parent = wall.file.createIfcArbitraryClosedProfileDef("AREA", None, outline)
    axes = (axis and wall.create_direction(*axis) for axis in (x_axis, y_axis))
    ifc_class = "IfcCartesianTransformationOperator2D" + "nonUniform" * (len(scales) - 1)
    operator = wall.file.create_entity(ifc_class, *axes, wall.create_point(1, 0), *scales)
    wall.body.Items = [wall.create_prism(wall.file.createIfcDerivedProfileDef("AREA", None, parent, operator))]
    mesh = wall.compute_mesh()
    assert mesh.box == pytest.approx(expected)
    assert compute_volume(mesh) == pytest.approx(np.prod(mesh.box[3:] - mesh.box[:3]) / 2)


def test_a_mirrored_and_stretched_mapping_agrees_with_open_cascade(wall):
    directions = [wall.create_direction(*axis) for axis in ((0, 1, 0), (1, 0, 0), (0, 0, 1))]
    operator = wall.file.createIfcCartesianTransformationOperator3DnonUniform(
        *directions[:2], wall.create_point(5, 6, 7), 2.0, directions[2], 3.0, 4.0
    )
    wall.body.Items = [wall.create_mapped_item([wall.create_tetrahedron()], operator, origin=(1, 0, 0))]
    mesh = wall.compute_mesh()
    assert mesh.box == pytest.approx(wall.compute_reference_mesh().box)
    assert compute_volume(mesh) == pytest.approx(24 / 6)


@pytest.mark.parametrize("is_closed", [True, False])
@pytest.mark.parametrize(("identifier", "top"), [("Body", 0.5), ("Reference", 1)])
def test_only_the_body_of_an_opening_cuts(wall, identifier, top, is_closed):
    wall.body.Items = [wall.create_tetrahedron(face_count=4 if is_closed else 3)]
    wall.add_opening(wall.create_box(4, 4, origin=(0, 0, 0.5)), identifier)
    wall.add_opening(wall.create_box(1, 4, origin=(1, 0, -1)))
    assert wall.compute_mesh().box[3:] == pytest.approx((0.5, 1, top), abs=1e-4)


@pytest.mark.parametrize("shortfall", [0, 1e-12, 5e-6])
def test_an_opening_that_ends_on_the_faces_leaves_no_sheet(wall, shortfall):
    wall.product.ObjectPlacement.RelativePlacement = wall.create_axes((400, 300, 0), x_axis=(3, 1, 0))
    wall.add_opening(wall.create_box(1, 0.2 - shortfall, 2, (0, 0, shortfall)), ifc_class="IfcVoidingFeature")
    mesh = wall.compute_mesh()
    a, b, c = mesh.shape.vertices[mesh.shape.faces.T]
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == pytest.approx(2 * 10 + 18 * 0.2, abs=1e-3)


@pytest.mark.parametrize(
    ("operator", "expected"), [("DIFFERENCE", (-2, 1)), ("INTERSECTION", (1, 2)), ("UNION", (-2, 3))]
)
def test_boolean_operators(wall, operator, expected):
    other = wall.create_box(2, 1, origin=(2, 0, 0))
    wall.body.Items = [wall.file.createIfcBooleanResult(operator, wall.body.Items[0], other)]
    assert wall.compute_mesh().box[::3] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("offsets", "x_axis", "expected"),
    [
        ((0.0, 0.0), None, (105.5, 3.75, 0, 106.5, 4.25, 2)),
        ((1.0, 2.0, 3.0), None, (103.5, 4.75, 3, 104.5, 5.25, 5)),
        ((0.0, 0.0), (0, 1), (105.75, 3.5, 0, 106.25, 4.5, 2)),
    ],
)
def test_a_grid_placement_is_at_the_intersection_of_its_axes(wall, offsets, x_axis, expected):
    file = wall.file
    u_axis = file.createIfcGridAxis("A", wall.create_polyline((0, 4), (10, 4)), True)
    v_axis = file.createIfcGridAxis("1", wall.create_polyline((6, 0), (6, 10)), True)
    placement = file.createIfcLocalPlacement(None, wall.create_axes((100, 0, 0)))
    file.create_entity("IfcGrid", ifcopenshell.guid.new(), ObjectPlacement=placement, UAxes=[u_axis], VAxes=[v_axis])
    intersection = file.createIfcVirtualGridIntersection([u_axis, v_axis], offsets)
    wall.product.ObjectPlacement = file.createIfcGridPlacement(intersection, x_axis and wall.create_direction(*x_axis))
    wall.body.Items = [wall.create_box(1, 0.5, 2)]
    assert wall.compute_mesh().box == pytest.approx(expected)


@pytest.mark.parametrize("is_in_placement", [True, False])
def test_a_face_set_far_from_the_origin_is_exact_to_a_micrometer(wall, is_in_placement):
    origin = (2_685_000.123, 5_244_000.456, 400.789)
    wall.product.ObjectPlacement.RelativePlacement = wall.create_axes(origin if is_in_placement else (0, 0, 0))
    wall.body.Items = [wall.create_tetrahedron((0, 0, 0) if is_in_placement else origin)]
    assert wall.compute_mesh().box - [*origin, *origin] == pytest.approx((0, 0, 0, 1, 1, 1), abs=1e-6)


def test_each_item_keeps_its_color_through_a_cut_and_unstyled_items_take_the_material_color(wall):
    file = wall.file

    def create_styled_item(item, *rgb, transparency=0.0):
        shading = file.createIfcSurfaceStyleShading(file.createIfcColourRgb(None, *rgb), transparency)
        return file.createIfcStyledItem(item, [file.createIfcSurfaceStyle(None, "BOTH", [shading])])

    wall.body.Items = [wall.create_box(4, 0.2), wall.create_tetrahedron((0, 1, 0))]
    create_styled_item(wall.body.Items[0], 0.0, 0.0, 1.0, transparency=0.8)
    material = file.createIfcMaterial("Brick")
    styled = file.createIfcStyledRepresentation(wall.body[0], None, None, [create_styled_item(None, 1.0, 0.0, 0.0)])
    file.createIfcMaterialDefinitionRepresentation(None, None, [styled], material)
    file.createIfcRelAssociatesMaterial(ifcopenshell.guid.new(), None, None, None, [wall.product], material)
    wall.add_opening(wall.create_box(1, 1, 1, (0, 0, 1)))
    mesh = wall.compute_mesh()
    is_tetrahedron = mesh.compute_world_vertices()[mesh.shape.faces[:, 0], 1] > 0.5
    assert np.unique(mesh.shape.colors[is_tetrahedron], axis=0).tolist() == [[255, 0, 0, 255]]
    assert np.unique(mesh.shape.colors[~is_tetrahedron], axis=0).tolist() == [[0, 0, 255, 51]]


def test_a_body_without_a_mesh_has_a_reason_and_an_axis_is_no_body(wall):
    wall.body.Items = [wall.create_polyline((0, 0, 0), (1, 0, 0))]
    assert wall.compute_mesh() == NO_SURFACES_REASON
    wall.body.Items = [wall.file.createIfcExtrudedAreaSolid(None, None, None, 1.0)]
    assert wall.compute_mesh().startswith("no kernel can mesh")
    wall.body.RepresentationIdentifier = "Axis"
    assert wall.compute_mesh() is None


@pytest.mark.parametrize(
    "name", ["renga-house-cyrillic", "sample-house-ifc4", "schependomlaan-structure-revit", "tekla-mini-project"]
)
def test_real_exports_agree_with_open_cascade(name):
    model = IfcModel(require_shared_file(f"data/ifc/{name}.ifczip"))
    meshes, missing = get_meshes(model, range(len(model.tree.entities)))
    assert meshes and not missing
    reference = ReferenceKernel(StepText(model.get_step_text(), model.file.get_max_id(), model.units.meters_per_unit))
    for position in {id(mesh.shape): position for position, mesh in meshes.items()}.values():
        product_id = model.tree.entities[position].id()
        mesh, expected = meshes[position], reference.mesh_product(product_id)
        assert mesh.box == pytest.approx(expected.box, abs=1e-3), product_id
        assert abs(compute_volume(mesh)) == pytest.approx(abs(compute_volume(expected)), rel=0.03), product_id


def test_a_representation_that_is_listed_twice_is_meshed_once(wall):
    wall.product.Representation.Representations = [wall.body, wall.body]
    assert compute_volume(wall.compute_mesh()) == pytest.approx(2.4)


def test_a_solid_with_a_t_junction_is_cut_without_open_cascade(wall, monkeypatch):
    points = wall.file.createIfcCartesianPointList3D([*np.vstack([(0, 0, 0), np.eye(3)]).tolist(), (0.5, 0.5, 0.0)])
    faces = [(2, 3, 4), (1, 2, 4), (1, 4, 3), (1, 5, 2), (1, 3, 5)]
    wall.body.Items = [wall.file.createIfcTriangulatedFaceSet(points, None, None, faces)]
    wall.add_opening(wall.create_box(4, 4, origin=(0, 0, 0.5)))
    monkeypatch.setattr(meshes_module, "REFERENCE_TIMEOUT_S", 1e-6)
    assert compute_volume(wall.compute_mesh()) == pytest.approx(7 / 8 / 6, abs=1e-4)


def test_a_product_that_only_open_cascade_can_plan_keeps_its_opening_color_and_unit(wall, monkeypatch):
    file = wall.file
    wall.add_opening(wall.create_box(9, 1, origin=(0, 0, 2)))
    wall.add_opening(wall.create_box(9, 1, origin=(0, 0, 1)), "Reference")
    shading = file.createIfcSurfaceStyleShading(file.createIfcColourRgb(None, 0.0, 1.0, 0.0))
    file.createIfcStyledItem(wall.body.Items[0], [file.createIfcSurfaceStyle(None, "BOTH", [shading])])
    next(unit for unit in file.by_type("IfcSIUnit") if unit.Name == "METRE").Prefix = "DECI"
    monkeypatch.setattr(meshes_module.Planner, "plan_product", lambda planner, product: None)
    mesh = wall.compute_mesh()
    assert mesh.box[3:] == pytest.approx((0.2, 0.01, 0.2))
    assert np.unique(mesh.shape.colors, axis=0).tolist() == [[0, 255, 0, 255]]


def create_bent_bar(wall):
    points = wall.file.createIfcCartesianPointList3D(
        [(0.0, 0.0, 0.0), (1.0, 0.0, 0.0), (1 + 2 * 0.5**0.5, 0.0, 2 - 2 * 0.5**0.5), (3.0, 0.0, 2.0), (3.0, 0.0, 4.0)]
    )
    segments = [wall.file.createIfcLineIndex((1, 2)), wall.file.createIfcArcIndex((2, 3, 4))]
    directrix = wall.file.createIfcIndexedPolyCurve(points, [*segments, wall.file.createIfcLineIndex((4, 5))])
    return wall.file.createIfcSweptDiskSolid(directrix, 0.05, 0.04)


def create_trimmed_bar(wall):
    return wall.file.createIfcSweptDiskSolid(wall.create_polyline((0, 0, 0), (4, 0, 0)), 0.05, None, 0.25, 0.75)


def create_elbow_in_degrees(wall):
    (units,) = wall.file.by_type("IfcUnitAssignment")
    units.Units = [*units.Units[:-1], ifcopenshell.api.unit.add_conversion_based_unit(wall.file, "degree")]
    center = wall.file.createIfcAxis2Placement2D(wall.create_point(0.5, 0))
    profile = wall.file.createIfcCircleHollowProfileDef("AREA", None, center, 0.2, 0.05)
    axis = wall.file.createIfcAxis1Placement(wall.create_point(0, 0, 0), wall.create_direction(0, 1, 0))
    return wall.file.createIfcRevolvedAreaSolid(profile, wall.create_axes((1, 2, 3)), axis, 60.0)


def create_sector_in_degrees(wall):
    create_elbow_in_degrees(wall)
    outline = create_trimmed_outline(wall.file, by_points=False, forwards=True, same_sense=True)
    outline.Segments[0].ParentCurve.Trim1 = [wall.file.createIfcParameterValue(90.0)]
    return wall.create_prism(wall.file.createIfcArbitraryClosedProfileDef("AREA", None, outline))


def create_oblique_prism(wall):
    solid = wall.create_box(2, 1)
    solid.ExtrudedDirection = wall.create_direction(1, 2, -3)
    return solid


def create_indirect_face_set(wall):
    face_set = wall.create_tetrahedron()
    face_set.Coordinates.CoordList = [(9.0, 9.0, 9.0), *face_set.Coordinates.CoordList]
    face_set.PnIndex = [2, 3, 4, 5]
    return face_set


@pytest.mark.parametrize(
    ("create_solid", "volume"),
    [
        (create_bent_bar, math.pi * 0.0009 * (3 + math.pi)),
        (create_trimmed_bar, math.pi * 0.0025 * 2),
        (create_elbow_in_degrees, math.pi * 0.0175 * math.pi / 6),
        (create_sector_in_degrees, 0.75 * math.pi * 0.25 * 3),
        (create_oblique_prism, 2 * 3 * 3 / 14**0.5),
        (create_indirect_face_set, 1 / 6),
    ],
)
def test_less_common_solids_have_their_analytic_volume(wall, create_solid, volume):
    wall.body.Items = [create_solid(wall)]
    mesh = wall.compute_mesh()
    assert abs(compute_volume(mesh)) == pytest.approx(volume, rel=0.02)
    # OpenCASCADE disregards the parameters that trim a swept disk.
    expected_box = (1, -0.05, -0.05, 3, 0.05, 0.05) if create_solid is create_trimmed_bar else None
    assert mesh.box == pytest.approx(expected_box or wall.compute_reference_mesh().box, abs=0.002)
